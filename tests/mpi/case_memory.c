/* Kinds of memory, and windows. */
#include "memory.h"
#include "trial.h"

enum { FLOATS = 450000 }; /* large enough for windows to matter */

static const char *large_path(void)
{
    return machine.multicast && world_size >= 4 ? "multimem" : "staged";
}

CASE(memory_kinds)
{
    struct rig rig;
    rig_open(&rig, world_size, "", 5 * SC_MIB);
    for (enum kind kind = POOLED; kind < KINDS; kind++) {
        for (unsigned i = 0; i < 16; i += machine.taking_turns ? 5 : 1) {
            struct trial trial =
                trial_of(i & 1 ? SC_ALLGATHER : SC_ALLREDUCE, i & 2 ? ENQUEUE : BLOCKING, 1001);
            const bool everywhere = i & 4;
            trial.in_kind = everywhere || world_rank == 0 ? kind : PLAIN;
            trial.out_kind = i & 8 ? PLAIN : trial.in_kind;
            trial_run(&rig, trial);
            const bool by_mpi =
                trial.interface == BLOCKING && (kind >= PINNED || machine.time_sliced);
            RAN(rig.comm, by_mpi ? "mpi" : "oneshot");
        }
        struct trial large = trial_of(SC_ALLREDUCE, ENQUEUE, FLOATS);
        large.in_kind = large.out_kind = world_rank == 1 ? kind : PLAIN;
        trial_run(&rig, large);
        RAN(rig.comm, large_path());
    }
    rig_close(&rig);
}

CASE(stale_mapping)
{
    struct rig rig;
    rig_open(&rig, world_size, "", 4 * SC_MIB);
    for (int round = 0; round < 4; round++) {
        trial_run(&rig, trial_of(SC_ALLREDUCE, round % 2 ? ENQUEUE : BLOCKING, FLOATS));
        RAN(rig.comm, large_path());
        if (world_rank == 1) {
            gpu_free(rig.memory[PLAIN]);
            rig.memory[PLAIN] = NULL;
        }
    }
    rig_close(&rig);
}

CASE(another_gpus_memory)
{
    struct rig rig;
    CUcontext other = NULL, popped = NULL;
    CUdevice device = 0;
    CU(cuCtxGetDevice, &device);
    CHECK(sc_driver_gpu_count() > 1, "this needs two GPUs");
    rig_open(&rig, world_size, "", SC_MIB);
    CU(cuDevicePrimaryCtxRetain, &other, device ? 0 : 1);
    CU(cuCtxPushCurrent, other);
    rig.memory[PLAIN] = world_rank == 0 ? gpu_alloc(rig.bytes) : NULL;
    CU(cuCtxPopCurrent, &popped);
    trial_run(&rig, trial_of(SC_ALLREDUCE, BLOCKING, 1000));
    INFO_HAS(rig.comm, "last_reason", "another GPU");
    trial_run(&rig, trial_of(SC_ALLREDUCE, ENQUEUE, 1000));
    RAN(rig.comm, "oneshot");
    rig_close(&rig);
}

CASE(windows_that_differ)
{
    struct rig rig;
    rig_open(&rig, world_size, "multicast=no", 8 * SC_MIB);
    rig_add_windows(&rig);
    for (unsigned i = 0; i < 4; i++) {
        struct trial trial = trial_of(SC_ALLREDUCE, i & 1 ? GRAPH : BLOCKING, FLOATS);
        const bool all_inside = i & 2;
        trial.in_kind = !all_inside && world_rank != 1 ? PLAIN
                        : world_rank % 2               ? ALLOCATED
                                                       : REGISTERED;
        trial.out_kind = trial.in_kind == PLAIN ? PLAIN : ALLOCATED;
        rig.used[ALLOCATED] = 4096 * (size_t)world_rank;
        trial_run(&rig, trial);
        RAN(rig.comm,
            all_inside || (trial.interface == GRAPH && world_rank == 1) ? "twoshot" : "staged");
    }
    rig_close(&rig);
}

/* Runs a large all-reduce in memory that the test provides, as the rig's PLAIN kind. */
static void run_in(struct rig *rig, void *memory, const char *algorithm)
{
    rig->memory[PLAIN] = memory;
    trial_run(rig, trial_of(SC_ALLREDUCE, BLOCKING, FLOATS));
    RAN(rig->comm, algorithm);
    trial_run(rig, trial_of(SC_ALLREDUCE, ENQUEUE, FLOATS));
    rig->memory[PLAIN] = NULL;
}

CASE(one_range_in_two_communicators)
{
    struct rig first, second;
    char *block = NULL, *const plain = gpu_alloc(4 * SC_MIB);
    rig_open(&first, world_size, "multicast=no", 4 * SC_MIB);
    rig_open(&second, world_size, "multicast=no", 4 * SC_MIB);
    OK(MPIX_Symm_alloc((5 + world_rank) << 20, first.comm, &block));
    char *const ranges[] = {block + 4096, plain};
    for (size_t i = 0; i < SC_COUNT_OF(ranges); i++) {
        run_in(&second, ranges[i], "staged");
        OK(MPIX_Symm_register(ranges[i], 4 << 20, first.comm));
        OK(MPIX_Symm_register(ranges[i], 4 << 20, second.comm));
        run_in(&first, ranges[i], "twoshot");
        OK(MPIX_Symm_deregister(ranges[i], first.comm));
        run_in(&second, ranges[i], "twoshot");
    }
    /* The block outlives its own communicator while another has it registered. */
    rig_close(&first);
    run_in(&second, ranges[0], "twoshot");
    OK(MPIX_Symm_deregister(ranges[0], second.comm));
    OK(MPIX_Symm_deregister(plain, second.comm));
    run_in(&second, plain, "staged");
    gpu_free(plain);
    rig_close(&second);
}

CASE(windows_without_handles)
{
    struct rig rig;
    void *empty = NULL;
    rig_open(&rig, world_size, "multicast=no", 4 * SC_MIB);
    for (enum kind kind = POOLED; kind < KINDS; kind++) {
        struct trial trial = trial_of(SC_ALLREDUCE, BLOCKING, FLOATS);
        trial.in_kind = trial.out_kind = world_rank == 0 ? kind : PLAIN;
        trial_prepare(&rig, &trial);
        OK(MPIX_Symm_register(rig.memory[trial.in_kind], (MPI_Aint)rig.bytes, rig.comm));
        trial_call(&rig, &trial);
        trial_verify(&rig, &trial);
        RAN(rig.comm, kind >= PINNED ? "mpi" : "staged");
        OK(MPIX_Symm_deregister(rig.memory[trial.in_kind], rig.comm));
        rig_recycle(&rig);
    }
    OK(MPIX_Symm_alloc(world_rank == 0 ? 0 : 64, rig.comm, &empty));
    OK(MPIX_Symm_register(NULL, 0, rig.comm));
    OK(MPIX_Symm_free(empty, rig.comm));
    OK(MPIX_Symm_deregister(NULL, rig.comm));
    rig_close(&rig);
}

CASE(window_mistakes)
{
    MPI_Comm comm = comm_open(world_size, NULL);
    char *a = NULL, *b = NULL, *const plain = gpu_alloc(2 * SC_MIB);
    FAILS(MPIX_Symm_alloc(world_rank == 1 ? -1 : 8, comm, &a), MPI_ERR_ARG, "the size is -1");
    FAILS(MPIX_Symm_alloc(8, comm, NULL), MPI_ERR_ARG, "baseptr");
    FAILS(MPIX_Symm_alloc((MPI_Aint)1 << 44, comm, &a), MPI_ERR_NO_MEM, "cuMemAlloc");
    CHECK(a == NULL, "a failed call set the pointer");
    OK(MPIX_Symm_alloc(8, comm, &a));
    OK(MPIX_Symm_alloc(8, comm, &b));
    FAILS(MPIX_Symm_free(world_rank == 0 ? plain : a, comm), MPI_ERR_ARG,
          "not the base of a window");
    FAILS(MPIX_Symm_free(world_rank == 0 ? a : b, comm), MPI_ERR_ARG, "different windows");
    FAILS(MPIX_Symm_deregister(a, comm), MPI_ERR_ARG, "MPIX_Symm_register");
    FAILS(MPIX_Symm_register(plain + 8, 2 << 20, comm), MPI_ERR_ARG, "8 bytes past");
    FAILS(MPIX_Symm_register(NULL, 8, comm), MPI_ERR_BUFFER, "NULL");
    FAILS(world_rank == 0 ? MPIX_Symm_free(a, comm) : MPIX_Symm_register(a, 8, comm), MPI_ERR_OTHER,
          "ranks differ in the call");
    OK(MPIX_Symm_free(a, comm));
    FAILS(MPIX_Symm_free(a, comm), MPI_ERR_ARG, "not the base of a window");
    gpu_free(plain);
    comm_close(&comm); /* frees b */
}

/* As on a login node, or in a program that never uses its GPU. */
CASE(host_only)
{
    struct rig rig;
    int kernels = 1, capturable = 1;
    rig_open(&rig, world_size, "", SC_MIB);
    for (int i = 0; i < 200; i++) {
        struct trial trial = trial_draw(&rig, 256 * SC_KIB, 1);
        trial.in_kind = trial.out_kind = PAGEABLE;
        trial.interface = trial.interface == GRAPH ? BLOCKING : trial.interface;
        trial_run(&rig, trial);
        RAN(rig.comm, "mpi");
    }
    OK(MPIX_Symm_query(MPIX_SYMM_ALLREDUCE, 1, MPI_FLOAT, MPI_SUM, rig.comm, &kernels,
                       &capturable));
    CHECK(!kernels && !capturable, "there is no GPU path");
    CHECK(sc_memory_context(NULL) == NULL, "host buffers made a CUDA context");
    if (sc_driver_gpu_count() == 0) {
        int *window = NULL;
        OK(MPIX_Symm_alloc(sizeof *window, rig.comm, &window));
        *window = 1;
        OK(MPIX_Symm_allreduce(MPI_IN_PLACE, window, 1, MPI_INT, MPI_SUM, rig.comm));
        CHECK(*window == world_size, "the sum is %d", *window);
        OK(MPIX_Symm_free(window, rig.comm));
    } else {
        FAILS(MPIX_Symm_alloc(8, rig.comm, &(void *){NULL}), MPI_ERR_OTHER, "cudaSetDevice");
    }
    rig_close(&rig);
}

/* Ranks on one GPU take each other's tiles, unless a buffer is out of their reach.
 * Each call must leave the tickets ready for the next. */
CASE(windows_in_tiles)
{
    const size_t part = (machine.simulated ? 400 : 4400) * SC_KIB + 96;
    struct rig rig;
    rig_open(&rig, world_size, "algorithm=twoshot max_blocks=3 log=off",
             2 * (size_t)world_size * part + SC_MIB);
    rig_add_windows(&rig);
    for (unsigned i = 0; i < 6 * SC_COLLECTIVES; i += machine.taking_turns ? 5 : 1) {
        enum { POOL, IN_PLACE, OUT_OF_REACH, OFF_A_SECTOR, AGAIN, HOSTED };
        const unsigned way = i / SC_COLLECTIVES;
        const enum sc_collective collective = (enum sc_collective)(i % SC_COLLECTIVES);
        const size_t bytes = collective == SC_ALLREDUCE ? (size_t)world_size * part - 4 : part;
        struct trial trial = trial_on(
            ALLOCATED, trial_of(collective, way == HOSTED ? BLOCKING : ENQUEUE, bytes / 4));
        trial.in_place = way == IN_PLACE && collective != SC_REDUCE_SCATTER;
        trial.out_offset = way == OFF_A_SECTOR && world_rank == 0 ? 16 : 0;
        if (way == OUT_OF_REACH && world_rank == 1 && collective != SC_ALLREDUCE)
            *(collective == SC_REDUCE_SCATTER ? &trial.out_kind : &trial.in_kind) = PLAIN;
        trial_run(&rig, trial);
        RAN(rig.comm, "twoshot");
    }
    rig_close(&rig);
}
