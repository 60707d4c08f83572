/* --tune: times each algorithm in a graph over a ladder of sizes, and puts each crossover where the
 * ladder as a whole runs fastest. An algorithm is forced through a tuning file of one row. */
#include "bench.h"

#include "tuning.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define NEVER SC_UNLIMITED

/* Above the twoshot size, channels come after an exchange of offers: see kernels/direct.cuh. */
enum way { ONESHOT, CHANNELS, OFFERS, LANES, TWOSHOT, MULTIMEM, WAYS };

static const struct {
    const char *name;
    enum memory memory;
    struct sc_crossovers sizes;
} ways[WAYS] = {{"oneshot", ORDINARY, {NEVER, 0, NEVER, NEVER}},
                {"channels", ORDINARY, {0, NEVER, NEVER, NEVER}},
                {"offers", ORDINARY, {0, NEVER, 0, NEVER}},
                {"lanes", ORDINARY, {0, 0, 0, NEVER}},
                {"twoshot", WINDOW, {0, 0, 0, NEVER}},
                {"multimem", ORDINARY, {0, 0, NEVER, 0}}};

static bool all_agree(bool mine)
{
    int agreed = mine;
    PMPI_Allreduce(MPI_IN_PLACE, &agreed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return agreed;
}

static void force(struct sc_crossover_row row, enum way way)
{
    char hint[64] = "tuning=none";
    FILE *const file = rank == 0 ? tmpfile() : NULL;
    row.sizes = ways[way].sizes;
    if (file) {
        sc_tuning_print_header(file);
        sc_tuning_print_row(file, &row, ways[way].name);
        snprintf(hint, sizeof hint, "tuning=/proc/self/fd/%d", fileno(file));
    }
    if (rank == 0 && (!file || fflush(file) != 0))
        die("cannot write a temporary file: %s", strerror(errno));
    comm_hint(MPI_COMM_WORLD, hint);
    if (file)
        fclose(file);
}

/* The size up to which `first` should serve before `second` does. Each size counts by its ratio, so
 * one noisy figure moves the result little. Past the ladder `second` serves, unless it is
 * `optional` and never won. */
static int64_t find_crossover(const double *first, const double *second, bool optional)
{
    double gain = 0, best = 0;
    size_t served = 0;
    for (size_t i = 0; i < options.size_count; i++) {
        gain += log(second[i] / first[i]);
        if (gain > best) {
            best = gain;
            served = i + 1;
        }
    }
    if (served == options.size_count && optional)
        return NEVER;
    return served ? options.sizes[served - 1] : 0;
}

static struct sc_crossovers find_crossovers(double times[WAYS][MAX_SIZES], bool multicast)
{
    double later[MAX_SIZES], staged[MAX_SIZES], peer_memory[MAX_SIZES] = {0}, channels[MAX_SIZES];
    for (size_t i = 0; i < options.size_count; i++) {
        staged[i] = fmin(times[CHANNELS][i], times[LANES][i]);
        later[i] = multicast ? fmin(staged[i], times[MULTIMEM][i]) : staged[i];
        peer_memory[i] = fmin(staged[i], times[ONESHOT][i]);
    }
    const int64_t twoshot_above = find_crossover(peer_memory, times[TWOSHOT], false);
    for (size_t i = 0; i < options.size_count; i++)
        channels[i] = times[options.sizes[i] > twoshot_above ? OFFERS : CHANNELS][i];
    return (struct sc_crossovers){
        .oneshot_up_to = find_crossover(times[ONESHOT], later, false),
        .twohop_up_to = find_crossover(channels, times[LANES], false),
        .twoshot_above = twoshot_above,
        .multimem_above = multicast ? find_crossover(peer_memory, times[MULTIMEM], true) : NEVER};
}

static struct sc_crossovers measure(const struct sc_crossover_row *key,
                                    enum sc_collective collective)
{
    static double times[WAYS][MAX_SIZES];
    const bool multicast =
        strcmp(comm_info(MPI_COMM_WORLD, "path"), "multicast") == 0 && collective != SC_GATHER;
    for (enum way way = 0; way < (multicast ? WAYS : MULTIMEM); way++) {
        force(*key, way);
        if (rank == 0)
            printf("%-20s %-8s", sc_collective_names[collective], ways[way].name);
        for (size_t i = 0; i < options.size_count; i++) {
            const struct row row =
                data_row(collective, GRAPH, ways[way].memory, SC_F32, options.sizes[i]);
            times[way][i] = time_row(&row, data_arena(row.memory), OURS);
            if (rank == 0)
                printf(" %8.2f", times[way][i]);
        }
        if (rank == 0)
            printf("\n");
        fflush(stdout);
    }
    return find_crossovers(times, multicast);
}

static enum sc_status describe_machine(struct sc_crossover_row *row)
{
    const char *const path = comm_info(MPI_COMM_WORLD, "path");
    struct sc_gpu gpu;
    CUdevice device = 0;
    if (ranks == 1 || strcmp(path, "hierarchical") == 0)
        return SC_FAIL(SC_ERR_ARG, "run it on the ranks of one group: 2 to 16, on one node");
    if (strcmp(path, "mpi") == 0)
        return SC_FAIL(SC_ERR_ARG, "calls go to MPI: %s", comm_info(MPI_COMM_WORLD, "path_reason"));
    const char *const topology = comm_info(MPI_COMM_WORLD, "topology");
    if (strstr(topology, "without MPS"))
        return SC_FAIL(SC_ERR_ARG, "ranks that share a GPU need MPS");
    while (strncmp(topology, sc_fabric_names[row->class], strlen(sc_fabric_names[row->class])) != 0)
        row->class ++;
    CU(cuCtxGetDevice, &device);
    SC_TRY(sc_gpu_describe(device, &gpu));
    row->capability = gpu.capability;
    row->fewest = row->most = ranks;
    return SC_OK;
}

/* New rows go to the end of an existing file, where they hide older ones for the same machine. */
static enum sc_status open_output(FILE **file)
{
    struct sc_crossover_table table;
    *file = fopen(options.output, "ae");
    if (!*file)
        return SC_FAIL(SC_ERR_ARG, "%.100s: %s", options.output, strerror(errno));
    if (ftell(*file) > 0)
        return sc_tuning_load(options.output, &table);
    sc_tuning_print_header(*file);
    return SC_OK;
}

static enum sc_status write_rows(FILE *file, const struct sc_crossover_row *rows, size_t count)
{
    char comment[128];
    snprintf(comment, sizeof comment, "%s on %s", gpu_is_simulated() ? "simulated" : "measured",
             gpu_name());
    fprintf(file, "\n");
    for (size_t i = 0; i < count; i++)
        sc_tuning_print_row(file, &rows[i], comment);
    if (fflush(file) != 0)
        return SC_FAIL(SC_ERR_OTHER, "%.100s: %s", options.output, strerror(errno));
    printf("Added %zu rows to %s. Set SYMMCOLL_TUNING to its path.\n", count, options.output);
    return SC_OK;
}

static size_t measure_all(struct sc_crossover_row key, struct sc_crossover_row *rows)
{
    size_t count = 0;
    comm_hint(MPI_COMM_WORLD, "algorithm=auto min_bytes=0 max_bytes=unlimited deterministic=no");
    if (rank == 0) {
        printf("%-29s", "microseconds, by bytes:");
        for (size_t i = 0; i < options.size_count; i++)
            printf(" %8lld", (long long)options.sizes[i]);
        printf("\n");
    }
    for (enum sc_collective collective = 0; collective < SC_COLLECTIVES; collective++) {
        key.collectives = 1U << collective;
        if (options.collectives & key.collectives) {
            key.sizes = measure(&key, collective);
            rows[count++] = key;
        }
    }
    return count;
}

bool tune(void)
{
    struct sc_crossover_row key = {0}, rows[SC_COLLECTIVES];
    FILE *file = NULL;
    enum sc_status status = describe_machine(&key);
    if (status == SC_OK && rank == 0)
        status = open_output(&file);
    PMPI_Allreduce(MPI_IN_PLACE, &key.capability, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    const size_t count = all_agree(status == SC_OK) ? measure_all(key, rows) : 0;
    if (file && count)
        status = write_rows(file, rows, count);
    if (file)
        fclose(file);
    if (status != SC_OK && rank == 0)
        fprintf(stderr, "symmcoll-bench: cannot tune: %s\n", sc_message());
    return all_agree(status == SC_OK);
}
