/* Graphs, and work handles. */
#include "comm.h"
#include "trial.h"

enum { LARGE = 450000 };

static CUgraphExec capture(const struct rig *rig, const struct trial *trials, size_t count)
{
    gpu_capture_begin(rig->stream);
    for (size_t i = 0; i < count; i++) {
        MPIX_Symm_work work = MPIX_SYMM_WORK_NULL;
        if (trials[i].interface == OVERLAP)
            OK(call_overlapped(&trials[i].call, rig->stream, &work));
        else
            OK(call_enqueue(&trials[i].call, rig->stream));
        if (work)
            FAILS(MPIX_Symm_work_wait(&work), MPI_ERR_REQUEST, "can only be joined");
        OK(MPIX_Symm_work_join(&work, rig->stream));
    }
    return gpu_capture_end(rig->stream);
}

static void replay(struct rig *rig, CUgraphExec graph, struct trial *trials, size_t count)
{
    for (size_t i = 0; i < count; i++)
        trial_refill(rig, &trials[i]);
    CU(cuGraphLaunch, graph, rig->stream);
    OK(MPIX_Symm_stream_wait(rig->comm, rig->stream));
    for (size_t i = 0; i < count; i++)
        trial_verify(rig, &trials[i]);
}

CASE(frozen_graph)
{
    static const char *const hints[] = {"", "algorithm=copy scratch_bytes=4M"};
    for (size_t h = 0; h < SC_COUNT_OF(hints); h++) {
        struct trial trials[] = {
            trial_of(SC_ALLREDUCE, GRAPH, 77),      trial_of(SC_ALLREDUCE, OVERLAP, LARGE),
            trial_of(SC_ALLGATHER, OVERLAP, LARGE), trial_of(SC_REDUCE_SCATTER, GRAPH, 30000),
            trial_of(SC_GATHER, GRAPH, 30000),      trial_of(SC_ALLREDUCE, BLOCKING, 300000)};
        const size_t count = SC_COUNT_OF(trials) - 1;
        struct rig rig;
        rig_open(&rig, world_size, hints[h], 32 * SC_MIB);
        for (size_t i = 0; i <= count; i++)
            trial_prepare(&rig, &trials[i]);
        CUgraphExec graph = capture(&rig, trials, count);
        for (int round = 0; round < 3; round++) {
            replay(&rig, graph, trials, count);
            trial_refill(&rig, &trials[count]);
            trial_call(&rig, &trials[count]);
            trial_verify(&rig, &trials[count]);
        }
        CU(cuGraphExecDestroy, graph);
        rig_close(&rig);
    }
}

/* Staging uses the channels, or leaves a copy of the data in the lanes, which are wiped first. */
static bool replay_stages(struct rig *rig, CUgraphExec graph, struct trial *trial)
{
    struct sc_comm *comm = NULL;
    CHECK(sc_comm_find(rig->comm, &comm) == SC_OK && comm, "no state");
    char *const lanes = sc_pointer(sc_region_of(&comm->team.scratch, rig->rank));
    const size_t bytes = comm->team.geometry.twohop_offset;
    char *const found = host_alloc(bytes);
    const uint32_t before = rig_channel_rounds(rig);
    gpu_fill(lanes, 0, bytes);
    MPI_Barrier(rig->comm);
    replay(rig, graph, trial, 1);
    gpu_copy(found, lanes, bytes);
    const bool staged =
        rig_channel_rounds(rig) != before || found[0] || memcmp(found, found + 1, bytes - 1) != 0;
    free(found);
    MPI_Barrier(rig->comm);
    return staged;
}

CASE(captured_buffers)
{
    struct trial trial = trial_of(SC_ALLREDUCE, GRAPH, LARGE), pooled = trial;
    struct rig rig;
    rig_open(&rig, world_size, "multicast=no", 8 * SC_MIB);
    pooled.in_kind = world_rank == 0 ? POOLED : PLAIN;
    trial_prepare(&rig, &trial);
    trial_prepare(&rig, &pooled);
    /* One rank's capture has seen a buffer that is gone by the time of the registration. */
    struct trial gone = trial;
    gone.call.recv = world_rank == 1 ? gpu_alloc(trial.out_bytes) : trial.out;
    CU(cuGraphExecDestroy, capture(&rig, &gone, 1));
    if (world_rank == 1)
        gpu_free(gone.call.recv);
    CUgraphExec graph = capture(&rig, &trial, 1), other = capture(&rig, &pooled, 1);
    char *const successor = gpu_alloc(trial.out_bytes);
    for (int round = 0; round < 2; round++) {
        CHECK(replay_stages(&rig, graph, &trial), "before registration");
        OK(MPIX_Symm_register_captured(rig.comm));
        OK(MPIX_Symm_register_captured(rig.comm));
        if (round == 0)
            gpu_free(successor);
        CHECK(!replay_stages(&rig, graph, &trial), "after registration");
        CHECK(replay_stages(&rig, other, &pooled), "memory with no handle");
        OK(MPIX_Symm_deregister_captured(rig.comm));
    }
    CU(cuGraphExecDestroy, graph);
    CU(cuGraphExecDestroy, other);
    rig_close(&rig);
}

CASE(graph_outlives_window)
{
    struct trial trial = trial_of(SC_ALLREDUCE, GRAPH, LARGE);
    struct rig rig;
    rig_open(&rig, world_size, "multicast=no", 4 * SC_MIB);
    trial_prepare(&rig, &trial);
    OK(MPIX_Symm_register(rig.memory[PLAIN], (MPI_Aint)rig.bytes, rig.comm));
    CUgraphExec graph = capture(&rig, &trial, 1);
    CHECK(!replay_stages(&rig, graph, &trial), "in a window");
    OK(MPIX_Symm_deregister(rig.memory[PLAIN], rig.comm));
    CHECK(replay_stages(&rig, graph, &trial), "after the window has gone");
    CU(cuGraphExecDestroy, graph);
    rig_close(&rig);
}

/* None of these errors spoils the capture, or the communicator. */
CASE(capture_mistakes)
{
    struct trial small = trial_of(SC_ALLREDUCE, BLOCKING, 300000),
                 large = trial_of(SC_ALLREDUCE, GRAPH, LARGE);
    struct rig rig;
    float host[4] = {0};
    rig_open(&rig, world_size, NULL, 8 * SC_MIB);
    trial_prepare(&rig, &small);
    trial_prepare(&rig, &large);
    gpu_capture_begin(rig.stream);
    FAILS(call_enqueue(&large.call, rig.stream), MPI_ERR_OTHER, "MPIX_Symm_comm_init");
    CU(cuGraphExecDestroy, gpu_capture_end(rig.stream));
    small.call.count = 1;
    trial_call(&rig, &small); /* sets up all but the scratch */
    gpu_capture_begin(rig.stream);
    FAILS(MPIX_Symm_allreduce_enqueue(large.in, large.out, 1, MPI_2INT, MPI_MAXLOC, rig.comm,
                                      rig.stream),
          MPI_ERR_OTHER, "goes to MPI: no kernel");
    FAILS(MPIX_Symm_allreduce_enqueue(MPI_IN_PLACE, host, 4, MPI_FLOAT, MPI_SUM, rig.comm,
                                      rig.stream),
          MPI_ERR_BUFFER, "pageable");
    OK(call_enqueue(&large.call, rig.stream));
    CUgraphExec graph = gpu_capture_end(rig.stream);
    replay(&rig, graph, &large, 1);
    CU(cuGraphExecDestroy, graph);
    rig_close(&rig);
}

CASE(one_rank_is_a_copy)
{
    struct rig rig;
    if (rig_open(&rig, 1, NULL, SC_MIB)) {
        for (enum sc_collective collective = 0; collective < SC_COLLECTIVES; collective++) {
            trial_run(&rig, trial_of(collective, GRAPH, 1001));
            RAN(rig.comm, "copy");
        }
    }
    rig_close(&rig);
}

/* Rank 0 launches two graphs at once, while its peers have launched neither. */
CASE(unordered_graphs)
{
    for (size_t count = 10; count <= LARGE; count *= LARGE / 10) {
        struct trial trial = trial_of(SC_ALLREDUCE, GRAPH, count);
        struct rig rig;
        CUstream second = gpu_stream();
        rig_open(&rig, world_size, "", 4 * SC_MIB);
        trial_prepare(&rig, &trial);
        CUgraphExec graphs[] = {capture(&rig, &trial, 1), capture(&rig, &trial, 1)};
        MPI_Barrier(rig.comm);
        if (world_rank == 0) {
            CU(cuGraphLaunch, graphs[0], rig.stream);
            CU(cuGraphLaunch, graphs[1], second);
            FAILS(MPIX_Symm_stream_wait(rig.comm, second), MPI_ERR_OTHER, "ran at once");
            FAILS(MPIX_Symm_stream_wait(rig.comm, rig.stream), MPI_ERR_OTHER, "ran at once");
        }
        MPI_Barrier(rig.comm);
        FAILS(call_blocking(&trial.call), MPI_ERR_OTHER, "ran at once");
        CU(cuGraphExecDestroy, graphs[0]);
        CU(cuGraphExecDestroy, graphs[1]);
        CU(cuStreamDestroy, second);
        rig_close(&rig);
    }
}

static void finish_work(const struct rig *rig, MPIX_Symm_work *work, int how)
{
    int done = 0;
    if (how == 0)
        OK(MPIX_Symm_work_join(work, rig->stream));
    if (how == 1)
        OK(MPIX_Symm_work_wait(work));
    while (!done)
        OK(MPIX_Symm_work_test(work, &done));
    CHECK(*work == MPIX_SYMM_WORK_NULL, "the handle was not released");
}

/* Rank 1 does not come until rank 0 has seen later work of its stream finish. */
static void run_overlap(const char *hints, const char *gather_algorithm)
{
    enum { CALLS = 6 };
    struct trial trials[CALLS];
    MPIX_Symm_work works[CALLS];
    struct rig rig;
    char *const marker = gpu_alloc(1);
    int done = 1;
    rig_open(&rig, world_size, hints, 48 * SC_MIB);
    for (int i = 0; i < CALLS; i++) {
        trials[i] = trial_of((enum sc_collective)(i % 3), OVERLAP, i < 3 ? 1000 : LARGE);
        trial_prepare(&rig, &trials[i]);
    }
    gpu_fill(marker, 0, 1);
    if (world_rank == 1)
        MPI_Barrier(rig.comm);
    for (int i = 0; i < CALLS; i++)
        OK(call_overlapped(&trials[i].call, rig.stream, &works[i]));
    RAN(rig.comm, gather_algorithm);
    if (world_rank == 0) {
        CU(cuMemsetD8Async, sc_address(marker), 1, 1, rig.stream);
        CU(cuStreamSynchronize, rig.stream);
        OK(MPIX_Symm_work_test(&works[0], &done));
        CHECK(!done && works[0], "the work cannot be done while a peer is held back");
    }
    if (world_rank != 1)
        MPI_Barrier(rig.comm);
    for (int i = CALLS - 1; i >= 0; i--)
        finish_work(&rig, &works[i], (i + world_rank) % 3);
    OK(MPIX_Symm_stream_wait(rig.comm, rig.stream));
    for (int i = 0; i < CALLS; i++)
        trial_verify(&rig, &trials[i]);
    gpu_free(marker);
    rig_close(&rig);
}

CASE(overlap)
{
    MPI_Comm comm = comm_open(world_size, "");
    const bool own_gpus = !strstr(comm_info(comm, "topology"), "shared");
    comm_close(&comm);
    run_overlap("", own_gpus ? "copy" : "staged");
    run_overlap("algorithm=copy scratch_bytes=4M", "copy");
}

CASE(overlap_across_groups)
{
    run_overlap("group_size=2", "hierarchical");
}

/* The next call reads the output of an overlapped one, which is held up and not joined. */
CASE(calls_follow_unjoined_work)
{
    enum successor { IN_A_STREAM, BLOCKING_CALL, THROUGH_MPI, AFTER_A_CAPTURE, SUCCESSORS };
    const CUstream held = gpu_stream();
    for (enum successor how = IN_A_STREAM; how < SUCCESSORS; how++) {
        struct trial trial = trial_of(SC_ALLREDUCE, OVERLAP, 3000);
        MPIX_Symm_work work = MPIX_SYMM_WORK_NULL;
        struct rig rig;
        rig_open(&rig, world_size, "", SC_MIB);
        trial.recipe.op = SC_MAX;
        trial_prepare(&rig, &trial);
        struct call first = trial.call, next = trial.call;
        next.send = first.recv = gpu_alloc(trial.out_bytes);
        gpu_fill(first.recv, 0x7f, trial.out_bytes);
        if (how == THROUGH_MPI && world_rank == 0)
            next.recv = host_alloc(trial.out_bytes);
        stream_stall(held, 30);
        OK(call_overlapped(&first, held, &work));
        if (how == AFTER_A_CAPTURE)
            CU(cuGraphExecDestroy, capture(&rig, &trial, 1));
        OK(how == BLOCKING_CALL || how == THROUGH_MPI ? call_blocking(&next)
                                                      : call_enqueue(&next, rig.stream));
        OK(MPIX_Symm_stream_wait(rig.comm, rig.stream));
        if (how == THROUGH_MPI)
            RAN(rig.comm, "mpi");
        if (next.recv != trial.call.recv) {
            gpu_copy(trial.call.recv, next.recv, trial.out_bytes);
            free(next.recv);
        }
        trial_verify(&rig, &trial);
        OK(MPIX_Symm_work_wait(&work));
        gpu_free(first.recv);
        rig_close(&rig);
    }
    CU(cuStreamDestroy, held);
}

CASE(work_outlives_communicator)
{
    struct trial trial = trial_of(SC_ALLREDUCE, OVERLAP, 1000);
    MPIX_Symm_work work = MPIX_SYMM_WORK_NULL;
    struct rig rig;
    rig_open(&rig, world_size, "", SC_MIB);
    trial_prepare(&rig, &trial);
    FAILS(call_overlapped(&trial.call, rig.stream, NULL), MPI_ERR_ARG, "work handle");
    stream_stall(rig.stream, 20);
    OK(call_overlapped(&trial.call, rig.stream, &work));
    OK(MPI_Comm_free(&rig.comm));
    OK(MPIX_Symm_work_wait(&work));
    trial_verify(&rig, &trial);
    rig_close(&rig);
}
