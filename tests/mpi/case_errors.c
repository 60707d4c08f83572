/* Mistakes, settings, and ranks that never come. */
#include "dispatch.h"
#include "trial.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>

static int make(const struct rig *rig, const struct call *call, enum interface interface)
{
    return interface == BLOCKING ? call_blocking(call) : call_enqueue(call, rig->stream);
}

/* Changes one field of a good call, on the ranks for which `here` holds. */
#define SPOIL(field, value, class, words)                                                          \
    do {                                                                                           \
        struct call spoilt = trial.call;                                                           \
        if (here)                                                                                  \
            spoilt.field = (value);                                                                \
        FAILS(make(rig, &spoilt, interface), class, words);                                        \
    } while (0)

static void make_mistakes(struct rig *rig, enum interface interface, bool here)
{
    struct trial trial = trial_of(SC_ALLREDUCE, interface, 100);
    trial_prepare(rig, &trial);
    SPOIL(send, NULL, MPI_ERR_BUFFER, "send buffer is NULL");
    SPOIL(recv, NULL, MPI_ERR_BUFFER, "receive buffer is NULL");
    SPOIL(recv, MPI_IN_PLACE, MPI_ERR_BUFFER, "MPI_IN_PLACE");
    SPOIL(send, trial.out + 4, MPI_ERR_BUFFER, "overlap");
    SPOIL(count, -1, MPI_ERR_COUNT, "count is -1");
    SPOIL(count, INT64_MAX / 2, MPI_ERR_COUNT, "exceeds");
    SPOIL(type, MPI_DATATYPE_NULL, MPI_ERR_TYPE, "MPI_DATATYPE_NULL");
    SPOIL(op, MPI_OP_NULL, MPI_ERR_OP, "MPI_OP_NULL");
    SPOIL(op, MPI_BAND, MPI_ERR_OP, "band is not defined for float32");
    trial_verify_untouched(rig, &trial);
    trial = trial_of(SC_GATHER, interface, 100);
    trial_prepare(rig, &trial);
    SPOIL(root, rig->size, MPI_ERR_ROOT, "the root is");
    trial_verify_untouched(rig, &trial);
    trial_run(rig, trial_of(SC_ALLREDUCE, interface, 100));
}

CASE(bad_arguments)
{
    struct rig rig;
    int numbers[4 * SC_MAX_RANKS] = {0};
    rig_open(&rig, world_size, "", SC_MIB);
    make_mistakes(&rig, BLOCKING, true);
    make_mistakes(&rig, BLOCKING, world_rank == 1);
    make_mistakes(&rig, ENQUEUE, true);
    FAILS(MPIX_Symm_allgather(numbers, 1, MPI_INT, numbers + 1, 2, MPI_INT, rig.comm),
          MPI_ERR_COUNT, "sends 4 bytes, but expects 8");
    FAILS(MPIX_Symm_allreduce(numbers, numbers + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_NULL),
          MPI_ERR_COMM, "MPI_COMM_NULL");
    FAILS(MPIX_Symm_allreduce(numbers, numbers + 1, 1, MPI_INT, MPI_MAXLOC, rig.comm), MPI_ERR_OP,
          "allreduce");
    OK(MPIX_Symm_allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, rig.comm));
    rig_close(&rig);
}

CASE(ranks_disagree)
{
    const enum interface interface = BLOCKING;
    const bool here = world_rank == 1;
    struct trial trial = trial_of(SC_ALLREDUCE, interface, 100);
    struct rig storage, *const rig = &storage;
    rig_open(rig, world_size, "", SC_MIB);
    trial_prepare(rig, &trial);
    SPOIL(count, 99, MPI_ERR_COUNT, "rank 0 has 400 bytes, rank 1 has 396 bytes");
    SPOIL(count, 0, MPI_ERR_COUNT, "rank 1 has 0 bytes");
    SPOIL(type, MPI_INT, MPI_ERR_TYPE, "rank 0 has float32, rank 1 has int32");
    SPOIL(op, MPI_MAX, MPI_ERR_OP, "rank 0 has sum, rank 1 has max");
    trial_verify_untouched(rig, &trial);
    trial = trial_of(SC_GATHER, interface, 1);
    trial_prepare(rig, &trial);
    trial.call.recv = trial.out;
    SPOIL(root, 1, MPI_ERR_ROOT, "differ in the root");
    SPOIL(collective, SC_ALLGATHER, MPI_ERR_OTHER, "differ in the collective");
    trial_run(rig, trial_of(SC_ALLREDUCE, interface, 100));
    rig_close(rig);
}

/* Its peers are already on the GPU, so the rank that refuses a stream call has to abort them.
 * With `go_on`, the others make an MPI call under the preload library before rank 1 comes. */
static void refuse_on_one_rank(bool go_on)
{
    struct trial trial = trial_of(SC_ALLREDUCE, ENQUEUE, 100);
    struct rig rig;
    int sum = 1;
    rig_open(&rig, world_size, "timeout=20s", SC_MIB);
    trial_prepare(&rig, &trial);
    struct sc_request request =
        sc_reduction_request(SC_ALLREDUCE, MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, rig.comm);
    request.interposed = true;
    int code = MPI_SUCCESS;
    if (world_rank == 1) {
        sleep_ms(go_on ? 200 : 0);
        trial.call.count = -7;
        FAILS(call_enqueue(&trial.call, rig.stream), MPI_ERR_COUNT, "count is -7");
    } else {
        code = call_enqueue(&trial.call, rig.stream);
    }
    if (go_on)
        OK(MPIX_Symm_internal_dispatch(&request));
    if (world_rank != 1 && code == MPI_SUCCESS)
        FAILS(MPIX_Symm_stream_wait(rig.comm, rig.stream), MPI_ERR_OTHER,
              "rank 1: the receive count is -7");
    trial.call.count = 1;
    FAILS(call_enqueue(&trial.call, rig.stream), MPI_ERR_OTHER, "aborted");
    rig_close(&rig);
}

CASE(one_rank_refuses_a_stream_call)
{
    refuse_on_one_rank(false);
    refuse_on_one_rank(true);
}

/* Last of all preparations: on a busy machine, any of them can take longer than this. */
static void start_timeout(const struct rig *rig)
{
    OK(comm_hint(rig->comm, "timeout=300ms"));
    MPI_Barrier(rig->comm);
}

CASE(a_rank_never_comes)
{
    static const struct {
        const char *hints;
        struct trial trial;
    } ways[] = {
        {"", {.collective = SC_ALLREDUCE, .interface = BLOCKING, .count = 10}},
        {"", {.collective = SC_ALLREDUCE, .interface = ENQUEUE, .count = 10}},
        {"", {.collective = SC_ALLREDUCE, .interface = ENQUEUE, .count = 5001}},
        {"", {.collective = SC_ALLREDUCE, .interface = ENQUEUE, .count = 2000000}},
        {"algorithm=copy", {.collective = SC_ALLGATHER, .interface = ENQUEUE, .count = 10}}};
    for (size_t i = 0; i < SC_COUNT_OF(ways); i++) {
        struct trial trial = ways[i].trial;
        struct rig rig;
        rig_open(&rig, world_size, ways[i].hints, 5 * SC_MIB);
        trial_prepare(&rig, &trial);
        start_timeout(&rig);
        if (world_rank != 1) {
            int code = make(&rig, &trial.call, trial.interface);
            if (trial.interface == ENQUEUE && code == MPI_SUCCESS)
                code = call_enqueue(&trial.call, rig.stream); /* it must not hide the cause */
            if (trial.interface == ENQUEUE && code == MPI_SUCCESS)
                code = MPIX_Symm_stream_wait(rig.comm, rig.stream);
            FAILS(code, MPI_ERR_OTHER, "timed out waiting for rank 1");
            gpu_check(gpu_cu.cuCtxSynchronize(), "cuCtxSynchronize");
        }
        MPI_Barrier(rig.comm);
        FAILS(call_blocking(&trial.call), MPI_ERR_OTHER, "timed out");
        rig_close(&rig);
    }
}

static void pass_gate(void *gate)
{
    struct timespec limit; /* in case a driver makes a launch wait for the stream */
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 60;
    while (sem_timedwait(gate, &limit) != 0 && errno == EINTR) {
    }
}

static void enqueue_twice(const struct rig *rig, const struct trial *trial)
{
    OK(call_enqueue(&trial->call, rig->stream));
    call_enqueue(&trial->call, rig->stream); /* refused, or its kernel must offer nothing */
}

/* Rank 1 launches in time, but its kernels start only after its peers have given up, and taken
 * their buffers back. */
CASE(a_rank_comes_too_late)
{
    struct trial trial = trial_of(SC_ALLREDUCE, ENQUEUE, 450000);
    struct rig rig;
    sem_t gate;
    sem_init(&gate, 0, 0);
    rig_open(&rig, world_size, "", 4 * SC_MIB);
    rig_add_windows(&rig);
    trial.in_kind = trial.out_kind = ALLOCATED;
    trial_prepare(&rig, &trial);
    start_timeout(&rig);
    if (world_rank == 1) {
        CUX(cuLaunchHostFunc, rig.stream, pass_gate, &gate);
        enqueue_twice(&rig, &trial);
    }
    MPI_Barrier(rig.comm);
    if (world_rank != 1) {
        enqueue_twice(&rig, &trial);
        FAILS(MPIX_Symm_stream_wait(rig.comm, rig.stream), MPI_ERR_OTHER, "timed out");
    }
    MPI_Barrier(rig.comm);
    sem_post(&gate);
    FAILS(MPIX_Symm_stream_wait(rig.comm, rig.stream), MPI_ERR_OTHER, "timed out");
    MPI_Barrier(rig.comm);
    trial_verify_untouched(&rig, &trial);
    OK(MPI_Comm_free(&rig.comm));
    MPI_Barrier(MPI_COMM_WORLD);
    rig_close(&rig);
    sem_destroy(&gate);
}

/* True if every other rank warned of rank 1. */
static bool is_named_when_late(struct rig *rig, enum interface interface, int milliseconds)
{
    struct trial trial = trial_of(SC_ALLREDUCE, interface, 10);
    trial_prepare(rig, &trial);
    MPI_Barrier(rig->comm);
    listen_begin();
    sleep_ms(world_rank == 1 ? milliseconds : 0);
    trial_call(rig, &trial);
    int warnings = occurrences(listen_end(), "for rank 1, and keeps waiting");
    CHECK(warnings <= (world_rank != 1), "%d warnings", warnings);
    trial_verify(rig, &trial);
    MPI_Allreduce(MPI_IN_PLACE, &warnings, 1, MPI_INT, MPI_SUM, rig->comm);
    return warnings == rig->size - 1;
}

/* On a busy machine the others are slow too, so rank 1 tries longer delays. */
CASE(a_slow_rank_is_named)
{
    struct rig rig;
    rig_open(&rig, world_size, "warn_after=200ms", SC_MIB);
    for (enum interface interface = BLOCKING; interface <= ENQUEUE; interface++)
        for (int delay = 1000; !is_named_when_late(&rig, interface, delay); delay *= 2)
            CHECK(delay < 8000, "not all ranks warned in %d ms", delay);
    rig_close(&rig);
}

static void expect_refused_variable(const char *name, const char *value, const char *words)
{
    MPI_Comm comm = comm_open(world_size, NULL);
    int number = 1;
    if (world_rank == 1)
        setenv(name, value, 1);
    FAILS(MPIX_Symm_allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_ARG,
          words);
    unsetenv(name);
    OK(MPIX_Symm_allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_SUM, comm));
    CHECK(number == world_size, "the sum is %d", number);
    comm_close(&comm);
}

CASE(settings)
{
    struct rig rig;
    int kernels = 0, capturable = 0;
    expect_refused_variable("SYMMCOLL_ALGORITHM", "staged",
                            "SYMMCOLL_ALGORITHM differs between ranks (auto and staged)");
    expect_refused_variable("SYMMCOLL_MAX_BYTES", "lots", "rank 1: SYMMCOLL_MAX_BYTES is \"lots\"");
    setenv("SYMMCOLL_MIN_BYTES", " 1k\r", 1);
    rig_open(&rig, world_size, "symmcoll_max_bytes=2KiB ALGORITHM=OneShot", SC_MIB);
    unsetenv("SYMMCOLL_MIN_BYTES");
    INFO_HAS(rig.comm, "min_bytes", "1 KiB");
    INFO_HAS(rig.comm, "last_algorithm", "none");
    for (size_t count = 255; count <= 513; count += count == 256 ? 256 : 1) {
        const bool within = count == 256 || count == 512;
        trial_run(&rig, trial_of(SC_ALLREDUCE, count % 2 ? ENQUEUE : BLOCKING, count));
        RAN(rig.comm, within ? "oneshot" : "mpi");
        OK(MPIX_Symm_query(MPIX_SYMM_ALLREDUCE, (MPI_Count)count, MPI_FLOAT, MPI_SUM, rig.comm,
                           &kernels, &capturable));
        CHECK(kernels == within && capturable == within, "the query for %zu", count);
    }
    INFO_HAS(rig.comm, "last_reason", "SYMMCOLL_MAX_BYTES");
    FAILS(MPIX_Symm_query(9, 1, MPI_FLOAT, MPI_SUM, rig.comm, &kernels, &capturable), MPI_ERR_ARG,
          "collective");
    FAILS(comm_hint(rig.comm, "scratch_bytes=8M"), MPI_ERR_ARG, "first call");
    FAILS(comm_hint(rig.comm, "algorithm=fast"), MPI_ERR_ARG, "expected auto, oneshot");
    listen_begin();
    OK(comm_hint(rig.comm, "algoritm=mpi log=info"));
    trial_run(&rig, trial_of(SC_ALLREDUCE, BLOCKING, 300));
    const char *const heard = listen_end();
    CHECK(occurrences(heard, "the nearest is SYMMCOLL_ALGORITHM") == (world_rank == 0), "%s",
          heard);
    CHECK(occurrences(heard, "allreduce of 1200 bytes: oneshot (set by") == (world_rank == 0), "%s",
          heard);
    rig_close(&rig);
}
