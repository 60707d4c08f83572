/* Odd counts and misaligned buffers. */
#include "trial.h"

static const char *const peer_algorithms[] = {"oneshot", "twoshot", "staged"};

static void run_ragged_counts(struct rig *rig, const char *algorithm, size_t first, size_t stride)
{
    rig_force(rig, algorithm);
    for (size_t count = first; count <= 257; count += stride) {
        struct trial trial = trial_of((enum sc_collective)(mix(count, 1) % SC_COLLECTIVES),
                                      mix(count, 2) % 2 ? BLOCKING : ENQUEUE, count);
        trial.recipe = (struct recipe){count % 2 ? SC_U8 : SC_F32, SC_SUM, WILD, 0};
        trial.root = (int)(count % (size_t)rig->size);
        trial.in_offset = mix(count, 3 + (uint64_t)rig->rank) % 17;
        trial.out_offset = mix(count, 99 + (uint64_t)rig->rank) % 17;
        trial_run(rig, trial_on(ALLOCATED, trial));
        if (count)
            RAN(rig->comm, rig->size == 1 ? "copy" : algorithm);
    }
}

/* Each count meets each algorithm, at one of the rank counts. */
CASE(ragged_sizes)
{
    const size_t stride = (size_t)world_size * (machine.taking_turns ? 12 : 1);
    for (int size = 1; size <= world_size; size++) {
        struct rig rig;
        if (rig_open(&rig, size, "", SC_MIB)) {
            rig_add_windows(&rig);
            for (size_t a = 0; a < SC_COUNT_OF(peer_algorithms); a++)
                run_ragged_counts(&rig, peer_algorithms[a], ((size_t)size + a) % (size_t)world_size,
                                  stride);
            OK(comm_tune(rig.comm, ONLY_LANES));
            run_ragged_counts(&rig, "staged", (size_t)size % (size_t)world_size, stride);
        }
        rig_close(&rig);
    }
}

/* One rank's warps leave the aligned loop where its peers' never entered it. */
CASE(one_misaligned_rank)
{
    struct rig rig;
    rig_open(&rig, world_size, "algorithm=staged", 4 * SC_MIB);
    for (size_t count = 60001; count < 60001 + 40 * (size_t)rounds(8); count += 40) {
        struct trial trial = trial_of(SC_ALLREDUCE, ENQUEUE, count);
        trial.in_offset = world_rank == 1 ? 4 : 0;
        trial_run(&rig, trial);
        RAN(rig.comm, "staged");
    }
    rig_close(&rig);
}

/* Parts that end within a vector of where a warp's do, at each offset within a vector. */
static void run_around_a_warp(struct rig *rig, const char *algorithm, enum kind kind)
{
    rig_force(rig, algorithm);
    for (size_t i = 0; i < 48; i += machine.taking_turns ? 7 : 1) {
        const enum sc_collective collective = (enum sc_collective)(mix(i, 5) % SC_COLLECTIVES);
        const size_t bytes = 1008 + i % 33;
        struct trial trial = trial_of(collective, ENQUEUE, bytes % 2 ? bytes : bytes / 2);
        trial.recipe = (struct recipe){bytes % 2 ? SC_U8 : SC_BF16, SC_SUM, WILD, 0};
        trial.in_place = mix(i, 6) % 3 == 0 && (kind == PLAIN || collective != SC_REDUCE_SCATTER);
        trial.in_offset = mix(i, 7) % 16;
        trial.out_offset = (i + (size_t)rig->rank) % 16;
        trial_run(rig, trial_on(kind, trial));
        RAN(rig->comm, algorithm);
    }
}

CASE(vectors_that_threads_share)
{
    for (int size = 2; size <= 3; size++) {
        struct rig rig;
        if (rig_open(&rig, size, "", SC_MIB)) {
            rig_add_windows(&rig);
            run_around_a_warp(&rig, "twoshot", ALLOCATED);
            run_around_a_warp(&rig, "oneshot", PLAIN);
            run_around_a_warp(&rig, "staged", PLAIN);
            OK(comm_tune(rig.comm, ONLY_LANES));
            run_around_a_warp(&rig, "staged", PLAIN);
        }
        rig_close(&rig);
    }
}

/* Tiles start where vectors do, and whichever rank takes one must find the same place. */
CASE(ragged_tiles)
{
    enum { SAME_OFFSET, ODD_PARTS, OWN_OFFSETS, IN_PLACE, HOSTED, WAYS };
    const size_t part = (machine.simulated ? 140 : 4400) * SC_KIB;
    struct rig rig;
    rig_open(&rig, world_size, "algorithm=twoshot max_blocks=2 log=off",
             2 * (size_t)world_size * part + SC_MIB);
    rig_add_windows(&rig);
    for (unsigned i = 0; i < WAYS * SC_COLLECTIVES; i += machine.taking_turns ? 3 : 1) {
        const unsigned way = i / SC_COLLECTIVES;
        const enum sc_collective collective = (enum sc_collective)(i % SC_COLLECTIVES);
        const size_t parts = collective == SC_ALLREDUCE ? (size_t)world_size : 1;
        const uint64_t own = way >= OWN_OFFSETS ? (uint64_t)world_rank : 0;
        struct trial trial = trial_of(collective, way == HOSTED ? BLOCKING : ENQUEUE,
                                      parts * part / 2 + (way != SAME_OFFSET));
        trial.recipe = (struct recipe){SC_BF16, SC_SUM, WILD, 0};
        trial.in_place = way == IN_PLACE && collective != SC_REDUCE_SCATTER;
        trial.in_offset = way == ODD_PARTS ? 0 : 2 + 4 * own;
        trial.out_offset = way == ODD_PARTS ? 0 : 2 + 6 * own;
        trial_run(&rig, trial_on(ALLOCATED, trial));
        RAN(rig.comm, "twoshot");
    }
    rig_close(&rig);
}

/* The input ends where its allocation does, and the simulator maps nothing after that. In the
 * smaller calls, some ranks' parts start past the end. */
static void run_at_the_end(struct rig *rig, const char *algorithm, char *end)
{
    rig_force(rig, algorithm);
    for (size_t i = 0; i < 3 * SC_COLLECTIVES; i++) {
        struct trial trial = trial_of((enum sc_collective)(i % SC_COLLECTIVES), ENQUEUE,
                                      (size_t[]){3, 130, 1025}[i / SC_COLLECTIVES]);
        trial.recipe = (struct recipe){SC_U8, SC_SUM, WILD, 0};
        trial_prepare(rig, &trial);
        gpu_copy(end - trial.in_bytes, trial.in, trial.in_bytes);
        trial.call.send = end - trial.in_bytes;
        trial_call(rig, &trial);
        trial_verify(rig, &trial);
        RAN(rig->comm, algorithm);
        rig_recycle(rig);
    }
}

CASE(nothing_is_read_past_the_end)
{
    char *const block = gpu_alloc(2 * SC_MIB);
    struct rig rig;
    rig_open(&rig, world_size, "", SC_MIB);
    run_at_the_end(&rig, "oneshot", block + 2 * SC_MIB);
    run_at_the_end(&rig, "staged", block + 2 * SC_MIB);
    OK(comm_tune(rig.comm, ONLY_LANES));
    run_at_the_end(&rig, "staged", block + 2 * SC_MIB);
    rig_close(&rig);
    gpu_free(block);
}
