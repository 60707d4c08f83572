#include "bench.h"

#include "quantity.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *const mode_names[MODES] = {"blocking", "preload", "stream", "graph", "overlap"};
const char *const memory_names[MEMORIES] = {"ordinary", "window", "captured", "host"};
const char *const contender_names[CONTENDERS] = {"symmcoll", "mpi", "nccl"};

struct options options = {.modes = 1U << BLOCKING | 1U << STREAM | 1U << GRAPH,
                          .memories = 1U << ORDINARY | 1U << WINDOW,
                          .types = 1U << SC_F32,
                          .contenders = 1U << PLAIN_MPI | 1U << NCCL,
                          .output = "symmcoll.tuning",
                          .nccl = "libnccl.so.2"};

static const char usage[] =
    "usage: mpirun -n RANKS symmcoll-bench [OPTION]...\n"
    "Checks and times the collectives beside MPI and NCCL. Lists take commas, or \"all\".\n"
    "  -c, --collectives LIST  allreduce, allgather (default); reduce_scatter_block, gather\n"
    "  -m, --modes LIST        blocking, stream, graph (default); overlap; preload, if loaded\n"
    "  -b, --buffers LIST      ordinary, window (default); captured (graph), host (not streams)\n"
    "  -t, --types LIST        float32 (default); float16, bfloat16, float64, int8 ... uint64\n"
    "  -s, --sizes LIST        of the larger buffer; A:B doubles from A to B\n"
    "                          (default 16,1K,16K,128K,1M,16M,128M)\n"
    "  -p, --peers LIST        mpi, nccl (default); or symmcoll for neither\n"
    "  -a, --algorithms LIST   force each of these in turn\n"
    "      --offset BYTES      misalign the buffers\n"
    "      --rotate            use up to 32 sets of buffers in turn, so that L2 does not help\n"
    "      --compute           run a small kernel before each blocking call\n"
    "      --batch TIME        the length of a timed batch (default 5ms)\n"
    "      --nccl FILE         the NCCL library (default libnccl.so.2)\n"
    "      --threads           start MPI with MPI_THREAD_MULTIPLE, for stream calls across nodes\n"
    "      --check-only        check the results, and time nothing\n"
    "      --csv               print comma-separated values\n"
    "      --tune              measure the sizes at which algorithms should change, for\n"
    "                          SYMMCOLL_TUNING; of the other options, -c, -s and --batch count\n"
    "  -o, --output FILE       where --tune adds its rows (default symmcoll.tuning)\n"
    "  -h, --help\n";

static bool parse_names(char *list, const char *const *names, unsigned count, unsigned *set)
{
    *set = 0;
    for (char *rest = NULL, *word = strtok_r(list, ", ", &rest); word;
         word = strtok_r(NULL, ", ", &rest)) {
        unsigned found = strcasecmp(word, "all") == 0 ? (1U << count) - 1 : 0;
        for (unsigned i = 0; i < count; i++)
            found |= (unsigned)(strcasecmp(word, names[i]) == 0) << i;
        if (!found)
            return false;
        *set |= found;
    }
    return *set != 0;
}

static bool parse_sizes(char *list)
{
    options.size_count = 0;
    options.largest = 0;
    for (char *rest = NULL, *word = strtok_r(list, ",", &rest); word;
         word = strtok_r(NULL, ",", &rest)) {
        char *const colon = strchr(word, ':');
        int64_t size = 0, last = 0;
        word += strspn(word, " ");
        if (colon)
            *colon = '\0';
        if (!sc_parse_bytes(word, &size) || !sc_parse_bytes(colon ? colon + 1 : word, &last) ||
            size < 1 || last < size || last > INT64_C(1) << 40)
            return false;
        for (; size <= last; size *= 2) {
            if (options.size_count == MAX_SIZES)
                return false;
            options.sizes[options.size_count++] = size;
            options.largest = size > options.largest ? size : options.largest;
        }
    }
    return options.size_count > 0;
}

static bool apply(int option, char *value)
{
    switch (option) {
    case 'c':
        return parse_names(value, sc_collective_names, SC_COLLECTIVES, &options.collectives);
    case 'm':
        return parse_names(value, mode_names, MODES, &options.modes);
    case 'b':
        return parse_names(value, memory_names, MEMORIES, &options.memories);
    case 't':
        return parse_names(value, sc_type_names, SC_F64 + 1, &options.types);
    case 'p':
        return parse_names(value, contender_names, CONTENDERS, &options.contenders);
    case 'a':
        return parse_names(value, sc_algorithm_names, SC_ALGORITHMS, &options.algorithms);
    case 's':
        return parse_sizes(value);
    case 'O':
        return sc_parse_bytes(value, &options.offset) && options.offset < 4096;
    case 'B':
        return sc_parse_duration(value, &options.milliseconds) && options.milliseconds > 0;
    case 'N':
        options.nccl = optarg;
        return true;
    case 'o':
        options.output = optarg;
        return *value;
    default:
        options.tune |= option == 'U';
        options.rotate |= option == 'R';
        options.compute |= option == 'W';
        options.check_only |= option == 'K';
        options.csv |= option == 'V';
        return true;
    }
}

static int by_size(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void fill_in_defaults(void)
{
    if (!options.collectives)
        options.collectives =
            options.tune ? SC_ALL_COLLECTIVES : 1U << SC_ALLREDUCE | 1U << SC_ALLGATHER;
    if (!options.size_count)
        parse_sizes(options.tune ? (char[]){"4K:16K,32K:16M,48K:12M"}
                                 : (char[]){"16,1K,16K,128K,1M,16M,128M"});
    if (!options.milliseconds)
        options.milliseconds = options.tune ? 1 : 5;
    if (options.tune) {
        options.check_only = false;
        qsort(options.sizes, options.size_count, sizeof *options.sizes, by_size);
    }
}

bool options_parse(int argc, char **argv, int *status)
{
    static const struct option known[] = {{"collectives", 1, NULL, 'c'},
                                          {"modes", 1, NULL, 'm'},
                                          {"buffers", 1, NULL, 'b'},
                                          {"types", 1, NULL, 't'},
                                          {"sizes", 1, NULL, 's'},
                                          {"peers", 1, NULL, 'p'},
                                          {"algorithms", 1, NULL, 'a'},
                                          {"offset", 1, NULL, 'O'},
                                          {"rotate", 0, NULL, 'R'},
                                          {"compute", 0, NULL, 'W'},
                                          {"batch", 1, NULL, 'B'},
                                          {"nccl", 1, NULL, 'N'},
                                          {"check-only", 0, NULL, 'K'},
                                          {"csv", 0, NULL, 'V'},
                                          {"help", 0, NULL, 'h'},
                                          {"threads", 0, NULL, 'T'},
                                          {"tune", 0, NULL, 'U'},
                                          {"output", 1, NULL, 'o'},
                                          {NULL, 0, NULL, 0}};
    opterr = rank == 0;
    *status = 2;
    for (int option; (option = getopt_long(argc, argv, "c:m:b:t:s:p:a:o:h", known, NULL)) != -1;) {
        char *const value = strdup(optarg ? optarg : "");
        const bool valid = value && option != '?' && option != 'h' && apply(option, value);
        free(value);
        if (valid)
            continue;
        const struct option *named = known;
        while (named->name && named->val != option)
            named++;
        *status = option == 'h' ? 0 : 2;
        if (rank == 0 && option == 'h')
            fputs(usage, stdout);
        else if (rank == 0 && named->name)
            fprintf(stderr, "symmcoll-bench: \"%s\" is not valid for --%s; see --help\n", optarg,
                    named->name);
        return false;
    }
    if (optind < argc && rank == 0)
        fprintf(stderr, "symmcoll-bench: \"%s\" is not an option; see --help\n", argv[optind]);
    fill_in_defaults();
    return optind == argc;
}
