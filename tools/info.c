/* symmcoll-info: what this job's ranks have, and what the library makes of it. */
#include "config.h"
#include "fabric.h"
#include "gpu.h"
#include "settings.h"
#include "tuning.h"

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAPPED_RANKS = 32 }; /* of a node; a wider map would not fit a terminal */

struct seat {
    int rank, numa_node, near;
    struct sc_gpu gpu;
    char name[64], links[MAPPED_RANKS + 1];
};

static const char usage[] =
    "usage: [mpirun -n RANKS] symmcoll-info [--markdown | --tuning [FILE] | --help]\n"
    "Shows versions, the GPUs and links of the first node, the path that MPI_COMM_WORLD gets and\n"
    "why, and every setting. --markdown prints only the reference table of the settings.\n"
    "--tuning prints the built-in crossovers as a tuning file, or the rows that FILE gives.\n";

static void print_reference(void)
{
    static const char *const scopes[] = {"all ranks", "all ranks, at set-up", "each rank",
                                         "rank 0"};
    printf("| variable | values | default | scope | meaning |\n|---|---|---|---|---|\n");
    for (size_t i = 0; i < SC_SETTINGS; i++) {
        const struct sc_setting *const setting = &sc_setting_table[i];
        char syntax[SC_MESSAGE_BYTES];
        sc_setting_syntax(setting, syntax, sizeof syntax);
        printf("| `%s` | %s | %s | %s | %s |\n", setting->variable, syntax, setting->fallback,
               scopes[setting->scope], setting->help);
    }
}

static int print_tuning(const char *path)
{
    struct sc_crossover_table table = {0};
    if (path && sc_tuning_load(path, &table) != SC_OK) {
        fprintf(stderr, "symmcoll-info: %s\n", sc_message());
        return 1;
    }
    sc_tuning_print_header(stdout);
    for (const struct sc_default_row *entry = sc_default_rows; !path && entry->source; entry++)
        sc_tuning_print_row(stdout, &entry->row, entry->source);
    for (size_t i = 0; i < table.count; i++)
        sc_tuning_print_row(stdout, &table.rows[i], "from the file");
    return 0;
}

static void print_versions(void)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int driver = 0;
    MPI_Get_library_version(mpi, &(int){0});
    printf("symmcoll " PACKAGE_VERSION ", built with CUDA %d.%d for " SC_CUDA_ARCHS
           ", hwloc " HWLOC_VERSION "\n",
           CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    printf("MPI:      %.*s\n", (int)strcspn(mpi, ",\n"), mpi);
    if (sc_driver_require() == SC_OK && SC_CU(cuDriverGetVersion, &driver) == SC_OK)
        printf("driver:   CUDA %d.%d%s\n", driver / 1000, driver % 1000 / 10,
               gpu_is_simulated() ? " (the simulator)" : "");
    else
        printf("driver:   %s\n", sc_message());
}

static void print_seats(const struct seat *seats, int count)
{
    printf("\nrank  GPU                       bus           NUMA  links\n");
    for (const struct seat *seat = seats; seat < seats + count; seat++) {
        char numa[16] = "-";
        if (seat->numa_node >= 0)
            snprintf(numa, sizeof numa, "%d", seat->numa_node);
        printf("%4d  %-24s  %-12s  %4s  %s\n", seat->rank, seat->name, seat->gpu.bus, numa,
               seat->links);
    }
    printf("links: = same GPU, S NVSwitch, N NVLink, p PCIe, ? unknown\n");
    for (const struct seat *seat = seats; seat < seats + count; seat++) {
        const char *const first = strchr(seat->links, '=');
        if (!seat->near)
            printf("warning: rank %d runs on cores far from its GPU\n", seat->rank);
        if (!seat->gpu.mps && first && first - seat->links == seat - seats &&
            strchr(first + 1, '='))
            printf("warning: rank %d shares its GPU without MPS; calls will be slow\n", seat->rank);
    }
}

/* Collective. Every node makes its map; that of rank 0 is returned. */
static struct seat *map_node(int rank, int *count)
{
    MPI_Comm node = MPI_COMM_NULL;
    struct seat own = {.rank = rank};
    CUdevice device = 0;
    CU(cuCtxGetDevice, &device);
    if (sc_gpu_describe(device, &own.gpu) != SC_OK)
        die("%s", sc_message());
    own.numa_node = sc_machine_numa_node(own.gpu.bus);
    own.near = sc_machine_is_near(own.gpu.bus);
    snprintf(own.name, sizeof own.name, "%.63s", gpu_name());
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, count);
    struct seat *const seats = host_alloc((size_t)*count * sizeof own);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, seats, sizeof own, MPI_BYTE, node);
    for (int r = 0; r < *count && r < MAPPED_RANKS; r++)
        own.links[r] = "?=pNS"[sc_gpu_link(device, &own.gpu, &seats[r].gpu)];
    MPI_Allgather(&own, sizeof own, MPI_BYTE, seats, sizeof own, MPI_BYTE, node);
    MPI_Comm_free(&node);
    return seats;
}

static void print_communicator(void)
{
    printf("\ntopology: %s\n", comm_info(MPI_COMM_WORLD, "topology"));
    printf("path:     %s", comm_info(MPI_COMM_WORLD, "path"));
    printf(" (%s)\n\n", comm_info(MPI_COMM_WORLD, "path_reason"));
    for (size_t i = 0; i < SC_SETTINGS; i++) {
        char key[SC_VALUE_BYTES];
        sc_setting_hint(&sc_setting_table[i], key);
        printf("%-22s = %-9s  %s\n", sc_setting_table[i].variable, comm_info(MPI_COMM_WORLD, key),
               sc_setting_table[i].help);
    }
}

static int report(void)
{
    char error[MPI_MAX_ERROR_STRING];
    int rank = 0, count = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct seat *const seats = gpu_start() ? map_node(rank, &count) : NULL;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int code = MPIX_Symm_comm_init(MPI_COMM_WORLD, MPI_INFO_NULL);
    MPI_Error_string(code, error, &(int){0});
    if (rank == 0) {
        print_versions();
        if (seats)
            print_seats(seats, count);
        else
            printf("\nA rank has no GPU.\n");
        if (code == MPI_SUCCESS)
            print_communicator();
        else
            fprintf(stderr, "%s\n", error);
    }
    free(seats);
    return code != MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--markdown") == 0) {
        print_reference();
        return 0;
    }
    if ((argc == 2 || argc == 3) && strcmp(argv[1], "--tuning") == 0)
        return print_tuning(argv[2]);
    if (argc > 1) {
        const bool asked = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
        fputs(usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    MPI_Init(&argc, &argv);
    const int status = report();
    MPI_Finalize();
    return status;
}
