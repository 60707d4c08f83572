/* Order: streams, graphs, work handles, threads, and peers that are late. */
#include "comm.h"
#include "trial.h"

#include <pthread.h>

enum { LARGE = 450000, QUEUE = 24 };

/* Leaves the communicator's state to be advanced by calls that nobody waits for. */
static void queue_calls(struct rig *rig, const CUstream streams[2], struct trial trials[QUEUE])
{
    for (int i = 0; i < QUEUE; i++) {
        const uint64_t random = draw(UINT64_MAX);
        CUstream stream = streams[mix(random, (uint64_t)rig->rank) % 2];
        if (mix(random, 100 + (uint64_t)rig->rank) % 64 == 0)
            stream_stall(stream, 1);
        OK(call_enqueue(&trials[i].call, stream));
    }
    OK(MPIX_Symm_stream_wait(rig->comm, streams[0]));
    OK(MPIX_Symm_stream_wait(rig->comm, streams[1]));
}

/* tests/programs/soak.cu does the same with far more calls, but only on a real GPU. */
CASE(weak_ordering)
{
    const long calls = rounds(machine.simulated ? 1500 : 5000);
    const CUstream streams[] = {gpu_stream(), gpu_stream()};
    struct trial trials[QUEUE];
    struct rig rig;
    rig_open(&rig, world_size, "", 32 * SC_MIB);
    rig_add_windows(&rig);
    for (long done = 0; done < calls; done += QUEUE) {
        for (int i = 0; i < QUEUE; i++) {
            trials[i] = trial_draw(&rig, i % 12 ? 128 * SC_KIB : 4 * SC_MIB, POOLED);
            trial_prepare(&rig, &trials[i]);
        }
        queue_calls(&rig, streams, trials);
        for (int i = 0; i < QUEUE; i++)
            trial_verify(&rig, &trials[i]);
        rig_recycle(&rig);
    }
    CU(cuStreamDestroy, streams[0]);
    CU(cuStreamDestroy, streams[1]);
    rig_close(&rig);
}

/* Each call's input is the output of the one before, on another stream that may be gone by then. */
static void run_chain(struct rig *rig, bool captured)
{
    enum { LINKS = 6 };
    struct trial trial = trial_of(SC_ALLREDUCE, ENQUEUE, 3000);
    const CUstream second = gpu_stream();
    CUevent event = NULL;
    trial.recipe.op = SC_MAX;
    trial_prepare(rig, &trial);
    CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    char *const middle = gpu_alloc(LINKS * trial.out_bytes);
    gpu_fill(middle, 0x7f, LINKS * trial.out_bytes);
    if (captured) {
        gpu_capture_begin(rig->stream);
        CU(cuEventRecord, event, rig->stream);
        CU(cuStreamWaitEvent, second, event, 0);
    }
    for (size_t i = 0; i <= LINKS; i++) {
        CUstream stream = i % 2 == 0 ? rig->stream : captured ? second : gpu_stream();
        struct call call = trial.call;
        call.send = i ? middle + (i - 1) * trial.out_bytes : call.send;
        call.recv = i < LINKS ? middle + i * trial.out_bytes : call.recv;
        stream_stall(stream, i == 1 ? 30 : 0);
        OK(call_enqueue(&call, stream));
        if (i % 2 && !captured)
            CU(cuStreamDestroy, stream);
    }
    CUgraphExec graph = captured ? gpu_capture_end(rig->stream) : NULL;
    if (graph)
        CU(cuGraphLaunch, graph, rig->stream);
    OK(MPIX_Symm_stream_wait(rig->comm, rig->stream));
    trial_verify(rig, &trial);
    if (graph)
        CU(cuGraphExecDestroy, graph);
    gpu_free(middle);
    CU(cuEventDestroy, event);
    CU(cuStreamDestroy, second);
}

CASE(two_streams)
{
    struct rig rig;
    rig_open(&rig, world_size, "", SC_MIB);
    run_chain(&rig, false);
    run_chain(&rig, true);
    rig_close(&rig);
}

/* The input reaches its buffer late, by a copy in the default stream or the per-thread one. */
CASE(default_stream_is_drained)
{
    static const char *const algorithms[] = {"oneshot", "twoshot", "staged", "mpi"};
    struct rig rig;
    rig_open(&rig, world_size, "", SC_MIB);
    rig_add_windows(&rig);
    for (size_t i = 0; i < 2 * SC_COUNT_OF(algorithms); i++) {
        struct trial trial = trial_of(SC_ALLREDUCE, BLOCKING, 2000);
        CUstream stream = i % 2 ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
        rig_force(&rig, algorithms[i / 2]);
        trial.in_kind = trial.out_kind = ALLOCATED;
        trial_prepare(&rig, &trial);
        char *const source = gpu_alloc(trial.in_bytes);
        gpu_copy(source, trial.in, trial.in_bytes);
        gpu_fill(trial.in, 0, trial.in_bytes);
        stream_stall(stream, world_rank == 1 ? 30 : 0);
        CU(cuMemcpyAsync, sc_address(trial.in), sc_address(source), trial.in_bytes, stream);
        trial_call(&rig, &trial);
        trial_verify(&rig, &trial);
        RAN(rig.comm, algorithms[i / 2]);
        gpu_free(source);
    }
    rig_close(&rig);
}

/* A repeated launch becomes a graph, which must read new input, and give way to other calls. */
CASE(repeated_calls)
{
    struct trial trials[3];
    struct rig rig;
    rig_open(&rig, world_size, "algorithm=twoshot", SC_MIB);
    rig_add_windows(&rig);
    for (size_t i = 0; i < SC_COUNT_OF(trials); i++) {
        trials[i] = trial_of(SC_ALLREDUCE, BLOCKING, 100 + i);
        trials[i].in_kind = trials[i].out_kind = i ? ALLOCATED : PLAIN;
        trial_prepare(&rig, &trials[i]);
    }
    for (size_t round = 0; round < 200; round++) {
        struct trial *const trial = &trials[round % 50 == 49 ? 2 : round / 100];
        trial_refill(&rig, trial);
        trial_call(&rig, trial);
        trial_verify(&rig, trial);
    }
    struct sc_comm *comm = NULL;
    int graphs = 0;
    CHECK(sc_comm_find(rig.comm, &comm) == SC_OK && comm, "no state");
    for (size_t i = 0; i < SC_REPEATS; i++)
        graphs += comm->team.repeats.slots[i].graph != NULL;
    CHECK(graphs > 0 || world_rank != 0, "no launch became a graph");
    rig_close(&rig);
}

/* Rank 1 cannot come until rank 0's MPI has taken its message. */
CASE(starved_mpi)
{
    enum { BYTES = 8 << 20 };
    char *const message = host_alloc(BYTES);
    struct rig rig;
    rig_open(&rig, world_size, "", SC_MIB);
    for (enum interface interface = BLOCKING; interface < INTERFACES; interface++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (world_rank == 0)
            MPI_Irecv(message, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        if (world_rank == 1) {
            sleep_ms(30);
            MPI_Ssend(message, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
        trial_run(&rig, trial_of(SC_ALLREDUCE, interface, 100));
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    }
    free(message);
    rig_close(&rig);
}

/* Rank 0 first uses one kernel after another while its peers hold back. */
CASE(lazy_loading)
{
    struct trial trials[SC_OTHER_TYPE];
    struct rig rig;
    rig_open(&rig, world_size, "", SC_MIB);
    for (enum sc_type type = 0; type < SC_OTHER_TYPE; type++) {
        trials[type] = trial_of(SC_ALLREDUCE, ENQUEUE, 10);
        trials[type].recipe.type = type;
        trial_prepare(&rig, &trials[type]);
    }
    if (world_rank != 0)
        MPI_Barrier(rig.comm);
    for (enum sc_type type = 0; type < SC_OTHER_TYPE; type++)
        OK(call_enqueue(&trials[type].call, rig.stream));
    if (world_rank == 0)
        MPI_Barrier(rig.comm);
    OK(MPIX_Symm_stream_wait(rig.comm, rig.stream));
    for (enum sc_type type = 0; type < SC_OTHER_TYPE; type++)
        trial_verify(&rig, &trials[type]);
    rig_close(&rig);
}

static void open_grid(struct rig rigs[2])
{
    for (int axis = 0; axis < 2; axis++) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, axis ? world_rank % 2 : world_rank / 2, world_rank, &comm);
        OK(comm_hint(comm, "log=off"));
        rig_adopt(&rigs[axis], comm, 8 * SC_MIB);
    }
}

/* Neighbouring ranks start their row and their column in opposite orders. */
CASE(two_communicators)
{
    struct rig rigs[2];
    open_grid(rigs);
    for (int round = 0; round < (machine.taking_turns ? 4 : 12); round++) {
        struct trial trials[2];
        CUgraphExec graphs[2] = {NULL, NULL};
        for (int axis = 0; axis < 2; axis++) {
            trials[axis] = trial_of(SC_ALLREDUCE, ENQUEUE, round % 2 ? 2 * LARGE : 500);
            trial_prepare(&rigs[axis], &trials[axis]);
            if (round & 2) {
                gpu_capture_begin(rigs[axis].stream);
                OK(call_enqueue(&trials[axis].call, rigs[axis].stream));
                graphs[axis] = gpu_capture_end(rigs[axis].stream);
            }
        }
        for (int i = 0; i < 2; i++) {
            const int axis = (i + world_rank + world_rank / 2) % 2;
            if (graphs[axis])
                CU(cuGraphLaunch, graphs[axis], rigs[axis].stream);
            else
                OK(call_enqueue(&trials[axis].call, rigs[axis].stream));
        }
        for (int axis = 0; axis < 2; axis++)
            OK(MPIX_Symm_stream_wait(rigs[axis].comm, rigs[axis].stream));
        for (int axis = 0; axis < 2; axis++) {
            trial_verify(&rigs[axis], &trials[axis]);
            RAN(rigs[axis].comm, "oneshot staged multimem");
            rig_recycle(&rigs[axis]);
            if (graphs[axis])
                CU(cuGraphExecDestroy, graphs[axis]);
        }
    }
    rig_close(&rigs[0]);
    rig_close(&rigs[1]);
}

struct worker {
    struct rig *rig;
    struct trial trials[2];
};

/* The thread has no current context: the communicator brings its own. */
static void *work_alone(void *argument)
{
    const struct worker *const worker = argument;
    OK(MPIX_Symm_allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, worker->rig->comm));
    for (int round = 0; round < rounds(40); round++)
        trial_call(worker->rig, &worker->trials[round % 2]);
    return NULL;
}

CASE(two_threads)
{
    struct rig rigs[2];
    struct worker workers[2];
    pthread_t threads[2];
    open_grid(rigs);
    for (int axis = 0; axis < 2; axis++) {
        rig_force(&rigs[axis], "staged");
        workers[axis] = (struct worker){
            &rigs[axis],
            {trial_of(SC_ALLREDUCE, BLOCKING, LARGE), trial_of(SC_ALLGATHER, ENQUEUE, 999)}};
        trial_prepare(&rigs[axis], &workers[axis].trials[0]);
        trial_prepare(&rigs[axis], &workers[axis].trials[1]);
    }
    for (int axis = 0; axis < 2; axis++)
        CHECK(pthread_create(&threads[axis], NULL, work_alone, &workers[axis]) == 0, "no thread");
    for (int axis = 0; axis < 2; axis++)
        pthread_join(threads[axis], NULL);
    for (int axis = 0; axis < 2; axis++) {
        trial_verify(&rigs[axis], &workers[axis].trials[0]);
        trial_verify(&rigs[axis], &workers[axis].trials[1]);
        RAN(rigs[axis].comm, "staged");
        rig_close(&rigs[axis]);
    }
}
