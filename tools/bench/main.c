#include "bench.h"

#include "quantity.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EACH(variable, count, set)                                                                 \
    for (unsigned variable = 0; (variable) < (count); (variable)++) /* NOLINT: it is declared */   \
        if ((set) >> (variable)&1)

int rank, ranks;

static bool have_nccl;
static double copy_rate; /* 0 unless the ranks share one GPU */

/* Microseconds; 0 where there is no figure. */
struct result {
    double time[CONTENDERS];
    char algorithm[SC_VALUE_BYTES];
};

/* As the NCCL tests define it: the bytes that cross each rank's link. */
static double bus_bytes(const struct row *row)
{
    return (double)row->bytes * (row->collective == SC_ALLREDUCE ? 2 : 1) * (ranks - 1) / ranks;
}

/* The time to read every input and write every output once, at the speed of a copy. */
static double floor_time(const struct row *row)
{
    const int passes = row->collective == SC_ALLREDUCE ? 2 * ranks
                       : row->collective == SC_GATHER  ? 2
                                                       : ranks + 1;
    return copy_rate > 0 && row->memory != HOST ? 1e6 * passes * (double)row->bytes / copy_rate : 0;
}

static void print_number(double value, int width, int decimals)
{
    if (value > 0)
        printf(options.csv ? ",%*.*f" : " %*.*f", options.csv ? 0 : width, decimals, value);
    else
        printf(options.csv ? ",%*s" : " %*s", options.csv ? 0 : width, options.csv ? "" : "-");
}

static void print_row(const struct row *row, const struct result *result)
{
    const double ours = result->time[OURS];
    printf(options.csv ? "%s,%s,%s,%s,%d,%zu,%s" : "%-20s %-8s %-8s %-8s %5d %11zu %-12s",
           sc_collective_names[row->collective], mode_names[row->mode], memory_names[row->memory],
           sc_type_names[row->type], ranks, row->bytes, result->algorithm);
    if (options.check_only) {
        printf(options.csv ? ",ok" : " ok");
    } else {
        print_number(ours, 9, 2);
        print_number(bus_bytes(row) / ours / 1000, 8, 2);
        for (enum contender peer = PLAIN_MPI; peer < CONTENDERS; peer++) {
            print_number(result->time[peer], 10, 2);
            print_number(result->time[peer] / ours, 7, 2);
        }
        print_number(floor_time(row), 8, 2);
    }
    printf("\n");
    fflush(stdout);
}

static void print_header(const char *nccl, double set_up)
{
    FILE *const notes = options.csv ? stderr : stdout;
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(mpi, &(int){0});
    fprintf(notes, "# %d ranks on %s (%s)\n", ranks, gpu_name(),
            comm_info(MPI_COMM_WORLD, "topology"));
    if (gpu_is_simulated())
        fprintf(
            notes,
            "# There is no GPU: this is the simulator, so results are checked but not timed.\n");
    if (!options.check_only)
        fprintf(notes, "# %.*s, always blocking, %s\n# %s\n", (int)strcspn(mpi, ",\n"), mpi,
                mpi_is_cuda_aware() ? "on the device buffers" : "through pinned host memory", nccl);
    if (set_up > 0)
        fprintf(notes, "# set-up: %.1f ms for a communicator after the first\n", set_up * 1000);
    if (copy_rate > 0)
        fprintf(notes, "# floor: a copy reads plus writes %.0f GB/s\n", copy_rate / 1e9);
    printf(options.csv ? "%s,%s,%s,%s,%s,%s,%s" : "%-20s %-8s %-8s %-8s %5s %11s %-12s",
           "collective", "mode", "buffers", "type", "ranks", "bytes", "algorithm");
    if (options.check_only)
        printf(options.csv ? ",result\n" : " result\n");
    else
        printf(options.csv ? ",%s,%s,%s,%s,%s,%s,%s\n" : " %9s %8s %10s %7s %10s %7s %8s\n", "us",
               "bus_GB/s", "mpi_us", "mpi_x", "nccl_us", "nccl_x", "floor_us");
}

static bool wanted(enum contender peer)
{
    return options.contenders >> peer & 1 && !options.check_only;
}

/* MPI has one figure per size, which stands in every mode's row. */
static double time_mpi(struct row row, double *known)
{
    const bool too_many = call_in_count(row.collective, row.count, ranks) > INT32_MAX;
    row.mode = BLOCKING;
    row.memory = row.memory == HOST ? HOST : ORDINARY;
    if (!wanted(PLAIN_MPI) || too_many ||
        (sc_type_is_half(row.type) && sc_collective_reduces(row.collective)))
        return 0;
    if (*known == 0)
        *known = time_row(&row, data_arena(row.memory), PLAIN_MPI);
    return *known;
}

static double time_nccl(const struct row *row)
{
    if (!have_nccl || !nccl_supports(row))
        return 0;
    const struct arena *const arena =
        row->memory == WINDOW ? nccl_windows() : data_arena(row->memory);
    return arena ? time_row(row, arena, NCCL) : 0;
}

static bool applies(const struct row *row)
{
    int kernels = 0, capturable = 0;
    const struct call call = data_call(row, data_arena(row->memory), 0);
    MPIX_Symm_query((int)row->collective, call.count, call.type, call.op, call.comm, &kernels,
                    &capturable);
    return (row->mode != GRAPH || capturable) &&
           (row->mode != OVERLAP || row->collective != SC_GATHER) &&
           (row->memory != CAPTURED || row->mode == GRAPH) &&
           (row->memory != HOST || row->mode <= PRELOAD) &&
           (row->mode != PRELOAD ||
            (dlsym(RTLD_DEFAULT, "MPIX_Symm_preloaded") && row->count <= INT32_MAX));
}

/* On host buffers both are MPI's call. What differs is less than its drift, so they take turns. */
static void time_in_turns(const struct row *row, struct result *result)
{
    enum { TURNS = 8 };
    for (int turn = 0; turn < TURNS; turn++) {
        result->time[OURS] = fmin(result->time[OURS], time_row(row, data_arena(HOST), OURS));
        result->time[PLAIN_MPI] = fmin(result->time[PLAIN_MPI], time_mpi(*row, &(double){0}));
    }
}

static void run_row(const struct row *row, double *known_mpi)
{
    struct result result = {{0}, ""};
    if (!applies(row))
        return;
    result.time[OURS] = time_row(row, data_arena(row->memory), OURS);
    result.time[PLAIN_MPI] = time_mpi(*row, known_mpi);
    result.time[NCCL] = time_nccl(row);
    if (row->memory == HOST && result.time[PLAIN_MPI] > 0)
        time_in_turns(row, &result);
    snprintf(result.algorithm, sizeof result.algorithm, "%s",
             comm_info(MPI_COMM_WORLD, "last_algorithm"));
    if (rank == 0)
        print_row(row, &result);
}

static void run_collective(enum sc_collective collective, enum sc_type type)
{
    double known_mpi[MAX_SIZES][2] = {{0}};
    EACH (mode, MODES, options.modes)
        EACH (memory, MEMORIES, options.memories)
            for (size_t i = 0; i < options.size_count; i++) {
                const struct row row = data_row(collective, (enum mode)mode, (enum memory)memory,
                                                type, options.sizes[i]);
                run_row(&row, &known_mpi[i][memory == HOST]);
            }
}

static void run_table(void)
{
    EACH (collective, SC_COLLECTIVES, options.collectives)
        EACH (type, SC_TYPES, options.types)
            run_collective((enum sc_collective)collective, (enum sc_type)type);
}

/* The first calls of a job run on cold cores and a GPU at its idle clock. */
static void warm_up(void)
{
    const struct row row = {SC_ALLREDUCE, BLOCKING, ORDINARY, SC_F32, 1, sizeof(float)};
    time_row(&row, data_arena(ORDINARY), OURS);
}

static void run(void)
{
    options.check_only |= gpu_is_simulated();
    const char *const nccl = wanted(NCCL) ? nccl_start(&have_nccl) : "NCCL is not timed";
    if (!options.check_only && strncmp(comm_info(MPI_COMM_WORLD, "topology"), "one GPU", 7) == 0)
        copy_rate = time_copy();
    const double set_up = options.check_only ? 0 : time_set_up();
    if (rank == 0)
        print_header(nccl, set_up);
    if (!options.check_only)
        warm_up();
    if (!options.algorithms)
        run_table();
    EACH (algorithm, SC_ALGORITHMS, options.algorithms) {
        char hint[2 * SC_VALUE_BYTES];
        snprintf(hint, sizeof hint, "algorithm=%s", sc_algorithm_names[algorithm]);
        comm_hint(MPI_COMM_WORLD, hint);
        run_table();
    }
    nccl_stop();
}

static bool start(void)
{
    if (!gpu_start()) {
        if (rank == 0)
            fprintf(stderr, "symmcoll-bench: a rank has no GPU; symmcoll-info says more\n");
        return false;
    }
    MPIX_Symm_comm_init(MPI_COMM_WORLD, MPI_INFO_NULL);
    timing_start();
    if (options.tune)
        return tune();
    run();
    return true;
}

/* MPI starts before the options are parsed, since only rank 0 should complain of them. */
static int thread_level(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--threads") == 0)
            return MPI_THREAD_MULTIPLE;
    return MPI_THREAD_SINGLE;
}

int main(int argc, char **argv)
{
    int status = 0;
    MPI_Init_thread(&argc, &argv, thread_level(argc, argv), &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (options_parse(argc, argv, &status)) {
        status = !start();
    }
    MPI_Finalize();
    return status;
}
