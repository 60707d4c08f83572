/* Tuning files, and the algorithms at sizes that only a tuning file gives them. */
#include "comm.h"
#include "suite.h"
#include "trial.h"

static void expect_path(struct rig *rig, enum kind kind, size_t bytes, const char *algorithm)
{
    trial_run(rig, trial_on(kind, trial_of(SC_ALLREDUCE, ENQUEUE, bytes / 4)));
    RAN(rig->comm, algorithm);
}

CASE(tuning_file)
{
    struct rig rig;
    rig_open(&rig, world_size, "log=off", SC_MIB);
    rig_add_windows(&rig);
    expect_path(&rig, ALLOCATED, 4100, "oneshot");
    OK(comm_tune(rig.comm, "1K 2K 4K unlimited"));
    INFO_HAS(rig.comm, "tuning", "/proc/self/fd/");
    expect_path(&rig, ALLOCATED, 1024, "oneshot");
    expect_path(&rig, ALLOCATED, 1028, "staged");
    INFO_HAS(rig.comm, "last_reason", "middle size");
    expect_path(&rig, PLAIN, 2052, "staged");
    INFO_HAS(rig.comm, "last_reason", "large");
    expect_path(&rig, ALLOCATED, 4096, "staged");

    /* The file is gone by now. Neither a refused one nor another hint loses its rows. */
    FAILS(comm_tune(rig.comm, "1K lots 4K 0"), MPI_ERR_ARG, "line 2: channels is \"lots\"");
    FAILS(comm_hint(rig.comm, "tuning=/nowhere"), MPI_ERR_ARG, "/nowhere: No such file");
    OK(comm_hint(rig.comm, "deterministic=yes"));
    expect_path(&rig, ALLOCATED, 4100, "twoshot");
    OK(comm_hint(rig.comm, "tuning=None"));
    expect_path(&rig, ALLOCATED, 4100, "oneshot");
    rig_close(&rig);
}

static void expect_rounds(struct rig *rig, enum kind kind, size_t bytes, uint32_t expected)
{
    const uint32_t before = rig_channel_rounds(rig);
    trial_run(rig, trial_on(kind, trial_of(SC_ALLREDUCE, GRAPH, bytes / 4)));
    const uint32_t found = rig_channel_rounds(rig) - before;
    CHECK(found == expected, "%zu bytes took %u rounds", bytes, found);
}

/* The kernel of the middle sizes is also oneshot, and twoshot. */
CASE(one_kernel_for_three_algorithms)
{
    struct rig rig;
    struct sc_comm *comm = NULL;
    rig_open(&rig, world_size, "log=off max_blocks=4", SC_MIB);
    rig_add_windows(&rig);
    OK(comm_tune(rig.comm, "0 unlimited 0 unlimited"));
    expect_rounds(&rig, PLAIN, 256, 2);
    expect_rounds(&rig, ALLOCATED, 256, 0);
    expect_rounds(&rig, world_rank == 1 ? PLAIN : ALLOCATED, 256, 2);
    OK(comm_tune(rig.comm, "unlimited 0 0 0"));
    CHECK(sc_comm_find(rig.comm, &comm) == SC_OK && comm, "no state");
    expect_rounds(&rig, PLAIN, comm->team.means.narrow_bytes, 0);
    expect_rounds(&rig, PLAIN, comm->team.means.narrow_bytes + 4, 1);
    RAN(rig.comm, "oneshot");
    rig_close(&rig);
}

/* Every algorithm follows every other in the stream, with no wait between them. */
CASE(queued_calls_across_crossovers)
{
    enum { QUEUED = 8 };
    struct rig rig;
    rig_open(&rig, world_size, "log=off max_blocks=2 scratch_bytes=4M", 16 * SC_MIB);
    rig_add_windows(&rig);
    OK(comm_tune(rig.comm, "16K 128K 32K 256K"));
    for (int round = 0; round < rounds(25); round++) {
        struct trial trials[QUEUED];
        for (struct trial *trial = trials; trial < trials + QUEUED; trial++) {
            *trial = trial_draw(&rig, 512 * SC_KIB, POOLED);
            *trial = draw(3) ? *trial : trial_on(ALLOCATED, *trial);
            trial_prepare(&rig, trial);
        }
        stream_stall(rig.stream, world_rank == round % world_size ? 5 : 0);
        for (const struct trial *trial = trials; trial < trials + QUEUED; trial++)
            OK(call_enqueue(&trial->call, rig.stream));
        OK(MPIX_Symm_stream_wait(rig.comm, rig.stream));
        for (const struct trial *trial = trials; trial < trials + QUEUED; trial++)
            trial_verify(&rig, trial);
        rig_recycle(&rig);
    }
    rig_close(&rig);
}
