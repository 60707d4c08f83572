/* Right results: every type, operation, algorithm, size and alignment. */
#include "trial.h"

#include <stdio.h>

/* In the lanes, a call this large has several chunks on the simulator. */
#define LARGE_BYTES (1600 * SC_KIB + 48)

/* The kernels reduce in rank order, so even wild sums have one right answer. */
static void run_every_pair(struct rig *rig, const char *algorithm, enum interface interface,
                           size_t bytes, size_t odd)
{
    const bool any_order = strcmp(algorithm, "mpi") == 0;
    int turn = 0;
    rig_force(rig, algorithm);
    for (enum sc_type type = 0; type < SC_OTHER_TYPE; type++) {
        for (enum sc_op op = 0; op < SC_OTHER_OP; op++) {
            if (!op_is_defined(type, op) || (machine.taking_turns && turn++ % 10))
                continue;
            struct trial trial =
                trial_of(SC_ALLREDUCE, interface, bytes / sc_type_bytes(type) + odd);
            trial.recipe = (struct recipe){
                type, op, any_order && sc_reduction_rounds(type, op) ? EXACT : WILD, 0};
            trial_run(rig, trial_on(ALLOCATED, trial));
            RAN(rig->comm, algorithm);
        }
    }
}

CASE(types_and_operations)
{
    struct rig rig;
    rig_open(&rig, world_size, "", 4 * SC_MIB);
    rig_add_windows(&rig);
    run_every_pair(&rig, "oneshot", BLOCKING, 3000, 3);
    run_every_pair(&rig, "staged", ENQUEUE, 5000, 3);
    OK(comm_tune(rig.comm, ONLY_LANES));
    run_every_pair(&rig, "staged", ENQUEUE, LARGE_BYTES, 3);
    run_every_pair(&rig, "staged", ENQUEUE, 64 * SC_KIB, 0);
    run_every_pair(&rig, "twoshot", ENQUEUE, 5000, 3);
    run_every_pair(&rig, "twoshot", BLOCKING, 5000, 3);
    run_every_pair(&rig, "mpi", BLOCKING, 1000, 3);
    rig_close(&rig);
}

CASE(type_handles)
{
    struct {
        MPI_Datatype handle;
        enum sc_type type;
        enum sc_op op;
    } handles[] = {
        {MPI_SIGNED_CHAR, SC_I8, SC_MIN},
        {MPI_SHORT, SC_I16, SC_MIN},
        {MPI_INT, SC_I32, SC_MAX},
        {MPI_LONG, SC_I64, SC_MAX},
        {MPI_LONG_LONG, SC_I64, SC_MIN},
        {MPI_UNSIGNED_CHAR, SC_U8, SC_SUM},
        {MPI_UNSIGNED_SHORT, SC_U16, SC_SUM},
        {MPI_UNSIGNED, SC_U32, SC_MAX},
        {MPI_UNSIGNED_LONG, SC_U64, SC_MAX},
        {MPI_UNSIGNED_LONG_LONG, SC_U64, SC_MIN},
        {MPI_AINT, SC_I64, SC_MIN},
        {MPI_OFFSET, SC_I64, SC_MAX},
        {MPI_COUNT, SC_I64, SC_SUM},
        {MPI_BYTE, SC_U8, SC_BXOR},
        {MPI_C_BOOL, SC_U8, SC_LXOR},
        {MPI_INTEGER, SC_I32, SC_MIN},
        {MPI_REAL, SC_F32, SC_SUM},
        {MPI_DOUBLE_PRECISION, SC_F64, SC_MAX},
        {MPI_COMPLEX, SC_C32, SC_SUM},
        {MPI_DOUBLE_COMPLEX, SC_C64, SC_SUM},
        {MPI_LOGICAL, SC_U32, SC_LAND},
#ifdef MPI_REAL8
        {MPI_INTEGER1, SC_I8, SC_MAX},
        {MPI_INTEGER2, SC_I16, SC_SUM},
        {MPI_INTEGER8, SC_I64, SC_MIN},
        {MPI_REAL4, SC_F32, SC_PROD},
        {MPI_REAL8, SC_F64, SC_SUM},
        {MPI_COMPLEX16, SC_C64, SC_SUM},
#endif
    };
    struct rig rig;
    rig_open(&rig, world_size, "", SC_MIB);
    for (int by_mpi = 0; by_mpi < 2; by_mpi++) {
        rig_force(&rig, by_mpi ? "mpi" : "oneshot");
        for (size_t i = 0; i < SC_COUNT_OF(handles); i++) {
            /* At this count Open MPI 4.1 saturates narrow sums. */
            struct trial trial = trial_of(SC_ALLREDUCE, BLOCKING, 64);
            trial.recipe = (struct recipe){handles[i].type, handles[i].op, EXACT, 0};
            trial.handle = &handles[i].handle;
            trial_run(&rig, trial);
            RAN(rig.comm, by_mpi ? "mpi" : "oneshot");
        }
    }
    rig_close(&rig);
}

static void run_random_calls(struct rig *rig, int count)
{
    static const char *const algorithms[] = {"auto",   "auto",     "oneshot", "twoshot",
                                             "staged", "multimem", "copy",    "mpi"};
    for (int i = 0; i < count; i++) {
        const char *const algorithm = algorithms[draw(SC_COUNT_OF(algorithms))];
        const bool any_memory = draw(4) == 0;
        struct trial trial = trial_draw(rig, (strcmp(algorithm, "oneshot") ? 4096 : 512) * SC_KIB,
                                        any_memory ? KINDS : POOLED);
        if (trial.interface == GRAPH && (any_memory || strcmp(algorithm, "mpi") == 0))
            trial.interface = ENQUEUE;
        rig_force(rig, algorithm);
        trial_run(rig, trial);
        if (!any_memory && !machine.time_sliced && strcmp(algorithm, "mpi") != 0)
            RAN(rig->comm, "oneshot twoshot staged multimem copy");
    }
}

CASE(random_calls)
{
    static const char *const settings[] = {"log=off", "log=off scratch_bytes=4M",
                                           "log=off max_blocks=3"};
    for (int round = 0; round < 3; round++) {
        struct rig rig;
        const int size =
            round == 0 ? world_size : 1 + (int)(mix(7, (uint64_t)round) % (uint64_t)world_size);
        if (rig_open(&rig, size, settings[round], 9 * SC_MIB)) {
            rig_add_windows(&rig);
            run_random_calls(&rig, rounds(round == 0 ? 150 : 50));
            OK(comm_tune(rig.comm, ONLY_LANES));
            run_random_calls(&rig, rounds(round == 0 ? 50 : 30));
        }
        rig_close(&rig);
    }
}

CASE(sixteen_ranks)
{
    struct rig rig;
    rig_open(&rig, SC_MAX_RANKS, "log=off", 9 * SC_MIB);
    rig_add_windows(&rig);
    run_random_calls(&rig, rounds(40));
    rig_close(&rig);
}

CASE(large_calls)
{
    struct rig rig;
    rig_open(&rig, world_size, "scratch_bytes=4M log=off", 16 * SC_MIB);
    rig_add_windows(&rig);
    for (unsigned i = 0; i < 8 * SC_COLLECTIVES; i += machine.taking_turns ? 5 : 1) {
        const enum sc_collective collective = (enum sc_collective)(i % SC_COLLECTIVES);
        const size_t floats =
            6 * SC_MIB / 4 / (collective == SC_ALLREDUCE ? 1 : (size_t)world_size);
        struct trial trial = trial_of(collective, i & 4 ? GRAPH : BLOCKING, floats + i % 3);
        trial.in_place = i & 8;
        trial.root = world_size - 1;
        trial_run(&rig, i & 16 ? trial_on(ALLOCATED, trial) : trial);
        const bool direct = i & 16 && !(trial.in_place && collective == SC_REDUCE_SCATTER);
        if (machine.multicast && world_size >= 4 && collective != SC_GATHER)
            RAN(rig.comm, "multimem");
        else
            RAN(rig.comm, direct                    ? "twoshot"
                          : collective == SC_GATHER ? "staged twoshot"
                                                    : "staged");
    }
    rig_close(&rig);
}

/* With a CUDA-aware MPI, this hands it device pointers. */
CASE(fallback_on_device_memory)
{
    struct rig rig;
    rig_open(&rig, world_size, "algorithm=mpi", 4 * SC_MIB);
    for (unsigned i = 0; i < 4 * SC_COLLECTIVES; i++) {
        struct trial trial =
            trial_of((enum sc_collective)(i % SC_COLLECTIVES), BLOCKING, i & 4 ? 50000 : 3);
        trial.in_place = i & 8;
        trial_run(&rig, trial);
        RAN(rig.comm, "mpi");
    }
    rig_close(&rig);
}

CASE(multicast)
{
    static const enum sc_type types[] = {SC_F32, SC_BF16, SC_F16, SC_F64, SC_I32, SC_U64};
    struct rig rig;
    if (!machine.multicast) {
        if (world_rank == 0)
            printf("these GPUs have no multicast, so it was not tested\n");
        return;
    }
    rig_open(&rig, world_size, "algorithm=multimem", 4 * SC_MIB);
    rig_add_windows(&rig);
    for (int i = 0; i < 150; i++) {
        struct trial trial = trial_draw(&rig, SC_MIB, POOLED);
        trial.collective = (enum sc_collective)(i % 3);
        trial.recipe = (struct recipe){types[i / 3 % 6], SC_SUM,
                                       trial.collective == SC_ALLGATHER ? WILD : EXACT, 0};
        trial.count = sc_min(trial.count, SC_MIB / 8 / (size_t)world_size);
        trial_run(&rig, trial);
        RAN(rig.comm, "multimem");
    }
    struct trial other = trial_of(SC_ALLREDUCE, ENQUEUE, 100000);
    other.recipe.op = SC_MAX;
    trial_run(&rig, other);
    INFO_HAS(rig.comm, "last_reason", "does not have this operation");
    OK(comm_hint(rig.comm, "deterministic=yes"));
    trial_run(&rig, trial_of(SC_ALLREDUCE, ENQUEUE, 100000));
    INFO_HAS(rig.comm, "last_reason", "not deterministic");
    rig_close(&rig);
}

CASE(multicast_forbidden)
{
    struct rig rig;
    listen_begin();
    rig_open(&rig, world_size, "algorithm=multimem multicast=no", 4 * SC_MIB);
    for (int i = 0; i < 2; i++)
        trial_run(&rig, trial_of(SC_ALLREDUCE, GRAPH, LARGE_BYTES / 4));
    const int warnings = occurrences(listen_end(), "there is no multicast");
    CHECK(warnings == (world_rank == 0), "%d warnings", warnings);
    RAN(rig.comm, "staged");
    INFO_HAS(rig.comm, "path", "peer memory");
    INFO_HAS(rig.comm, "last_reason", "no multicast");
    rig_close(&rig);
}

/* The reference adds in rank order, in float, and rounds a 16-bit result once. */
static void run_deterministic(struct rig *rig, const char *algorithm)
{
    static const enum sc_type types[] = {SC_BF16, SC_F32, SC_F16, SC_F64, SC_C32};
    static const size_t counts[] = {1, 1000, 250001};
    rig_force(rig, algorithm);
    for (int i = 0; i < rounds(30); i++) {
        struct trial trial = trial_draw(rig, SC_KIB, i % 2 ? KINDS : POOLED);
        trial.collective = i % 4 ? SC_ALLREDUCE : SC_REDUCE_SCATTER;
        trial.interface = draw(2) ? BLOCKING : ENQUEUE;
        trial.recipe = (struct recipe){types[i % 5], SC_SUM, CANCELLING, 0};
        trial.count = counts[i % 3] / (trial.collective == SC_ALLREDUCE ? 1 : (size_t)rig->size);
        if (strcmp(algorithm, "oneshot") == 0)
            trial.count %= 5000;
        trial_run(rig, trial);
    }
}

CASE(deterministic_sums)
{
    static const char *const algorithms[] = {"auto", "oneshot", "twoshot", "multimem", "mpi"};
    struct rig rig;
    rig_open(&rig, world_size, "deterministic=yes log=off", 5 * SC_MIB);
    rig_add_windows(&rig);
    for (size_t a = 0; a < SC_COUNT_OF(algorithms); a++)
        run_deterministic(&rig, algorithms[a]);
    rig_close(&rig);
    rig_open(&rig, world_size, "deterministic=yes log=off group_size=3", 5 * SC_MIB);
    rig_add_windows(&rig);
    run_deterministic(&rig, "hierarchical");
    rig_close(&rig);
}

/* 256 and a 1 from each other rank: in bf16 alone, every step would round back to 256. */
CASE(half_sums_round_once)
{
    static const char *const hints[] = {"algorithm=oneshot", "algorithm=staged", "algorithm=mpi",
                                        "algorithm=hierarchical group_size=3"};
    const uint16_t own = reference_encode(SC_BF16, world_rank == 0 ? 256 : 1);
    const uint16_t expected = reference_encode(SC_BF16, 256 + world_size - 1);
    char *const buffer = gpu_alloc(sizeof own);
    CHECK(world_size >= 4 && expected != reference_encode(SC_BF16, 256), "too few ranks to tell");
    for (size_t i = 0; i < SC_COUNT_OF(hints); i++) {
        MPI_Comm comm = comm_open(world_size, hints[i]);
        uint16_t found = 0;
        gpu_copy(buffer, &own, sizeof own);
        OK(MPIX_Symm_allreduce(MPI_IN_PLACE, buffer, 1, MPIX_SYMM_BFLOAT16, MPI_SUM, comm));
        RAN(comm, hints[i]);
        gpu_copy(&found, buffer, sizeof found);
        CHECK(found == expected, "%s gave %g", hints[i], reference_decode(SC_BF16, found));
        comm_close(&comm);
    }
    gpu_free(buffer);
}

CASE(counter_wrap)
{
    static const char *const hints[] = {"first_epoch=2147483640 algorithm=twoshot",
                                        "first_epoch=4294967287 algorithm=twoshot"};
    for (size_t h = 0; h < SC_COUNT_OF(hints); h++) {
        struct rig rig;
        rig_open(&rig, world_size, hints[h], SC_MIB);
        rig_add_windows(&rig);
        for (size_t i = 0; i < 12; i++) {
            struct trial trial =
                trial_on(ALLOCATED, trial_of(SC_ALLREDUCE, ENQUEUE, i % 3 ? 100 : 60000));
            trial.out_offset = 16 * i;
            trial.in_kind = i % 4 == 3 && world_rank == 0 ? PLAIN : ALLOCATED;
            trial_run(&rig, trial);
        }
        rig_close(&rig);
    }
}

/* More than 2^31 elements, in place. The values depend on the position, with a long period. */
static void run_big(MPI_Comm comm, enum sc_collective collective, char *buffer, char *image)
{
    const size_t count = (UINT64_C(1) << 31) + 4099, parts = collective == SC_ALLREDUCE ? 1 : 2,
                 slab = 64 * SC_MIB;
    const struct recipe recipe = {SC_U8, SC_BXOR, WILD, collective};
    const size_t own = collective == SC_ALLGATHER ? (size_t)world_rank * count : 0;
    for (size_t at = 0; at < count; at += slab) {
        reference_input(&recipe, world_rank, at, slab, image);
        gpu_copy(buffer + own + at, image, sc_min(slab, count - at));
    }
    OK(call_blocking(&(struct call){collective, MPI_IN_PLACE, buffer, (MPI_Count)count, MPI_UINT8_T,
                                    MPI_BXOR, 0, comm}));
    for (size_t part = 0; part < parts; part++) {
        for (size_t at = 0; at < count; at += slab) {
            (parts == 1 ? reference_reduce : reference_input)(&recipe, parts == 1 ? 2 : (int)part,
                                                              at, slab, image);
            gpu_copy(image + slab, buffer + part * count + at, sc_min(slab, count - at));
            CHECK(memcmp(image, image + slab, sc_min(slab, count - at)) == 0,
                  "part %zu is wrong after %zu", part, at);
        }
    }
}

CASE(big_counts)
{
    MPI_Comm comm = comm_open(2, "");
    if (comm != MPI_COMM_NULL) {
        const size_t bytes = (UINT64_C(1) << 32) + SC_MIB;
        char *const image = host_alloc(128 * SC_MIB), *buffer = gpu_alloc(bytes);
        run_big(comm, SC_ALLREDUCE, buffer, image);
        RAN(comm, "staged");
        run_big(comm, SC_ALLGATHER, buffer, image);
        RAN(comm, "staged");
        OK(comm_hint(comm, "algorithm=mpi"));
        run_big(comm, SC_ALLREDUCE, buffer, image);
        RAN(comm, "mpi");
        gpu_free(buffer);
        buffer = host_alloc(bytes);
        run_big(comm, SC_ALLGATHER, buffer, image);
        free(buffer);
        free(image);
    }
    comm_close(&comm);
}
