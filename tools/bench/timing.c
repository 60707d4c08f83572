/* A figure is the median of up to 7 batches of back-to-back calls, each timed on the host from a
 * barrier until the slowest rank's last result is complete. */
#include "bench.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 7, CALLS_PER_GRAPH = 64 };

static CUstream stream, side_stream;
static CUevent event;
static char *compute_target;

struct job {
    const struct row *row;
    enum contender contender;
    struct call calls[MAX_SETS];
    int sets;
    char *bounce; /* for an MPI that takes only host memory */
    CUgraphExec graph;
    long calls_per_graph;
};

void timing_start(void)
{
    stream = gpu_stream();
    side_stream = gpu_stream();
    compute_target = gpu_alloc(SC_KIB);
    CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
}

bool mpi_is_cuda_aware(void)
{
    int (*query)(void) = NULL;
    const char *const setting = comm_info(MPI_COMM_WORLD, "cuda_aware");
    memcpy(&query, &(void *){dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support")}, sizeof query);
    return strcmp(setting, "auto") == 0 ? query && query() : strcmp(setting, "yes") == 0;
}

static void issue_mpi(const struct job *job, const struct call *call)
{
    const struct row *const row = job->row;
    const size_t part = row->count * sc_type_bytes(row->type);
    struct call on_host = *call;
    if (!job->bounce) {
        call_mpi(call, false);
        return;
    }
    on_host.send = job->bounce;
    on_host.recv = job->bounce + row->bytes;
    gpu_copy(job->bounce, call->send, call_in_count(row->collective, part, ranks));
    call_mpi(&on_host, false);
    if (row->collective != SC_GATHER || rank == 0)
        gpu_copy(call->recv, on_host.recv, call_out_count(row->collective, part, ranks));
}

static void chain(CUstream from, CUstream to)
{
    CU(cuEventRecord, event, from);
    CU(cuStreamWaitEvent, to, event, 0);
}

static void issue_nccl(const struct row *row, const struct call *call)
{
    if (row->mode == OVERLAP)
        chain(stream, side_stream);
    nccl_call(call, row->type, row->mode == OVERLAP ? side_stream : stream);
    if (row->mode == OVERLAP)
        chain(side_stream, stream);
    if (row->mode <= PRELOAD)
        CU(cuStreamSynchronize, stream);
}

static void issue(const struct job *job, long number)
{
    const struct call *const call = &job->calls[number % job->sets];
    const enum mode mode = job->row->mode;
    MPIX_Symm_work work = MPIX_SYMM_WORK_NULL;
    if (options.compute && mode <= PRELOAD)
        gpu_fill(compute_target, 0, SC_KIB);
    if (job->contender == PLAIN_MPI) {
        issue_mpi(job, call);
    } else if (job->contender == NCCL) {
        issue_nccl(job->row, call);
    } else if (mode == BLOCKING) {
        call_blocking(call);
    } else if (mode == PRELOAD) {
        call_mpi(call, true);
    } else if (mode == OVERLAP) {
        call_overlapped(call, stream, &work);
        MPIX_Symm_work_join(&work, stream);
    } else {
        call_enqueue(call, stream);
    }
}

static double slowest(double seconds)
{
    PMPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

/* Seconds per call, over at least `calls` calls. */
static double run_batch(const struct job *job, long calls)
{
    long done = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (; done < calls; done += job->graph ? job->calls_per_graph : 1) {
        if (job->graph)
            CU(cuGraphLaunch, job->graph, stream);
        else
            issue(job, done);
    }
    if (job->row->mode > PRELOAD)
        MPIX_Symm_stream_wait(MPI_COMM_WORLD, stream);
    return slowest((MPI_Wtime() - start) / (double)done);
}

static long calls_for(const struct job *job, double seconds_per_call)
{
    const double wanted = (double)options.milliseconds / 1000 / seconds_per_call;
    return (long)sc_round_up((uint64_t)wanted + 1, (uint64_t)job->sets);
}

static void capture(struct job *job, long calls)
{
    job->calls_per_graph =
        (long)sc_round_up(sc_min((uint64_t)calls, CALLS_PER_GRAPH), (uint64_t)job->sets);
    gpu_capture_begin(stream);
    for (long i = 0; i < job->calls_per_graph; i++)
        issue(job, i);
    job->graph = gpu_capture_end(stream);
    if (job->row->memory == CAPTURED && job->contender == OURS)
        MPIX_Symm_register_captured(MPI_COMM_WORLD);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A slow contender gets fewer batches. */
static double measure(const struct job *job, double estimate)
{
    double batches[BATCHES];
    const double budget = 40 * (double)options.milliseconds / 1000;
    const double trial = run_batch(job, calls_for(job, estimate));
    if (trial >= budget)
        return trial;
    const long calls = calls_for(job, trial);
    int count = 0;
    for (double spent = 0; count < BATCHES && spent < budget; count++) {
        batches[count] = run_batch(job, calls);
        spent += batches[count] * (double)calls;
    }
    qsort(batches, (size_t)count, sizeof *batches, by_value);
    return batches[count / 2];
}

double time_row(const struct row *row, const struct arena *arena, enum contender contender)
{
    struct job job = {.row = row, .contender = contender, .sets = data_sets(row)};
    void *bounce = NULL;
    for (int set = 0; set < job.sets; set++)
        job.calls[set] = data_call(row, arena, set);
    if (contender == PLAIN_MPI && !arena->on_host && !mpi_is_cuda_aware())
        CU(cuMemHostAlloc, &bounce, 2 * row->bytes, 0);
    job.bounce = bounce;
    const double first = run_batch(&job, 1);
    const double estimate = first > 0.1 ? first : run_batch(&job, 2);
    if (row->mode == GRAPH)
        capture(&job, options.check_only ? 2 : calls_for(&job, estimate));
    data_prepare(row, arena);
    const double seconds =
        options.check_only ? 0 * run_batch(&job, job.sets) : measure(&job, estimate);
    data_verify(row, arena, contender);
    if (job.graph)
        CU(cuGraphExecDestroy, job.graph);
    if (row->memory == CAPTURED)
        MPIX_Symm_deregister_captured(MPI_COMM_WORLD);
    if (bounce)
        CU(cuMemFreeHost, bounce);
    return seconds * 1e6;
}

double time_copy(void)
{
    enum { COPIES = 20 };
    const size_t bytes = 512 * SC_MIB;
    double rate = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        char *const buffer = gpu_alloc(2 * bytes);
        for (int round = 0; round < 3; round++) {
            const double start = MPI_Wtime();
            for (int i = 0; i < COPIES; i++)
                CU(cuMemcpyAsync, sc_address(buffer), sc_address(buffer + bytes), bytes, stream);
            CU(cuStreamSynchronize, stream);
            rate = 2.0 * COPIES * (double)bytes / (MPI_Wtime() - start);
        }
        gpu_free(buffer);
    }
    MPI_Bcast(&rate, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return rate;
}

double time_set_up(void)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    MPIX_Symm_comm_init(comm, MPI_INFO_NULL);
    const double seconds = slowest(MPI_Wtime() - start);
    MPI_Comm_free(&comm);
    return seconds;
}
