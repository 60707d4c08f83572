/* usage: suite [OPTION]... CASE...
 *
 *   --simulator           use the simulator even if there is a GPU
 *   --no-driver           leave CUDA alone
 *   --threads             ask for MPI_THREAD_MULTIPLE
 *   --hidden, --permuted  each rank sees only one simulated GPU, or three in its own order
 *
 * Each rank looks for a GPU itself. One that finds none starts again on the simulator, whose folder
 * TEST_SIMULATOR names; with REQUIRE_GPU=1 it fails instead. */
#include "suite.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int world_rank, world_size;
struct machine machine;

static struct test_case *cases;
static const char *running = "start-up";
static uint64_t seed = 2027, draws, openings;
static int saved_stderr = -1, heard = -1;

void add_case(struct test_case *test)
{
    test->next = cases;
    cases = test;
}

void fail(const char *file, int line, const char *condition, const char *format, ...)
{
    char detail[768];
    va_list args;
    va_start(args, format);
    vsnprintf(detail, sizeof detail, format, args);
    va_end(args);
    if (heard >= 0)
        fputs(listen_end(), stderr);
    die("FAILED %s at %s:%d: %s: %s (TEST_SEED=%llu)", running, file, line, condition, detail,
        (unsigned long long)seed);
}

void expect_code(const char *file, int line, int code, int class, const char *words)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int found = MPI_SUCCESS;
    if (code == MPI_SUCCESS && class == MPI_SUCCESS)
        return;
    MPI_Error_class(code, &found);
    MPI_Error_string(code, text, &(int){0});
    if (found != class || !strstr(text, words))
        fail(file, line, "the outcome", "expected class %d with \"%s\", got class %d: %s", class,
             words, found, text);
}

void expect_info(const char *file, int line, MPI_Comm comm, const char *key, const char *words,
                 bool one_of)
{
    char value[MPI_MAX_INFO_VAL + 1];
    snprintf(value, sizeof value, "%s", comm_info(comm, key));
    if (one_of ? !strstr(words, value) : !strstr(value, words))
        fail(file, line, key, "expected \"%s\", got \"%s\" (%s)", words, value,
             comm_info(comm, "last_reason"));
}

int rounds(int usual)
{
    return machine.taking_turns ? 1 + (int)sc_min((uint64_t)usual / 20, 60) : usual;
}

MPI_Comm comm_open(int size, const char *hints)
{
    MPI_Comm comm = MPI_COMM_NULL;
    draws = ++openings << 32; /* ranks that sat the last one out have drawn less */
    MPI_Comm_split(MPI_COMM_WORLD, world_rank < size ? 0 : MPI_UNDEFINED, world_rank, &comm);
    if (comm != MPI_COMM_NULL && hints)
        OK(comm_hint(comm, hints));
    return comm;
}

/* Only rank 0 has the file. The others name one that does not exist. */
int comm_tune(MPI_Comm comm, const char *sizes)
{
    static const char *const topologies[] = {"one-gpu", "full-nvlink", "partial-nvlink", "pcie"};
    char hint[64] = "tuning=/nowhere";
    FILE *const file = rank_in(comm) == 0 ? tmpfile() : NULL;
    if (file) {
        fprintf(file, "symmcoll-tuning 1\n");
        for (size_t i = 0; i < SC_COUNT_OF(topologies); i++)
            fprintf(file, "%s any 2-16 all %s\n", topologies[i], sizes);
        fflush(file);
        snprintf(hint, sizeof hint, "tuning=/proc/self/fd/%d", fileno(file));
    }
    const int code = comm_hint(comm, hint);
    if (file)
        fclose(file);
    return code;
}

/* Ranks with nothing to do sleep, to leave the cores to the others. */
void comm_close(MPI_Comm *comm)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (*comm != MPI_COMM_NULL)
        OK(MPI_Comm_free(comm));
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0, turn = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done; turn++)
        sleep_ms(turn > 50);
}

int rank_in(MPI_Comm comm)
{
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int size_of(MPI_Comm comm)
{
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

void sleep_ms(int milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

static void stall(void *milliseconds)
{
    sleep_ms((int)sc_address(milliseconds));
}

void stream_stall(CUstream stream, int milliseconds)
{
    CUX(cuLaunchHostFunc, stream, stall, sc_pointer((uint64_t)milliseconds));
}

uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t x = (a + 1) * UINT64_C(0x9e3779b97f4a7c15) + (b + seed) * UINT64_C(0xd1b54a32d192ed03);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ x >> 32;
}

uint64_t draw(uint64_t below)
{
    return mix(draws++, below) % below;
}

void listen_begin(void)
{
    saved_stderr = dup(STDERR_FILENO);
    heard = memfd_create("stderr", 0);
    dup2(heard, STDERR_FILENO);
}

const char *listen_end(void)
{
    static char text[16384];
    dup2(saved_stderr, STDERR_FILENO);
    const ssize_t length = pread(heard, text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    close(saved_stderr);
    close(heard);
    heard = -1;
    return text;
}

int occurrences(const char *text, const char *words)
{
    int count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

static bool has_flag(char **argv, const char *flag)
{
    while (*argv && strcmp(*argv, flag) != 0)
        argv++;
    return *argv != NULL;
}

static void choose_driver(char **argv)
{
    const char *const folder = getenv("TEST_SIMULATOR"), *const path = getenv("LD_LIBRARY_PATH");
    const char *const required = getenv("REQUIRE_GPU");
    const bool forced = has_flag(argv, "--simulator");
    char *joined = NULL;
    if (getenv("TEST_RESTARTED") ||
        (!forced && (has_flag(argv, "--no-driver") || sc_driver_gpu_count() > 0)))
        return;
    if (!forced && required && *required && strcmp(required, "0") != 0)
        die("REQUIRE_GPU is set, and this rank has no GPU");
    if (!folder || asprintf(&joined, "%s%s%s", folder, path ? ":" : "", path ? path : "") < 0)
        die("there is no GPU, and TEST_SIMULATOR does not name the simulator's folder");
    setenv("LD_LIBRARY_PATH", joined, 1);
    setenv("TEST_RESTARTED", "1", 1);
    setenv("OMPI_MCA_opal_cuda_support", "0", 1); /* the simulator has only the calls that we use */
    setenv("OMPI_MCA_accelerator", "null", 1);
    execv("/proc/self/exe", argv);
    die("cannot start again on the simulator");
}

/* Each rank sees only one GPU, as under srun --gpus-per-task; or all of them in its own order. */
static void hide_gpus(char **argv)
{
    char list[32];
    snprintf(list, sizeof list, "%d", world_rank);
    if (has_flag(argv, "--permuted"))
        snprintf(list, sizeof list, "%d,%d,%d", (world_rank + 1) % 3, world_rank % 3,
                 (world_rank + 2) % 3);
    if (has_flag(argv, "--hidden") || has_flag(argv, "--permuted"))
        setenv("SIM_VISIBLE", list, 1);
}

static void survey(void)
{
    MPI_Comm comm = comm_open(world_size, NULL);
    OK(comm_hint(comm, "log=off"));
    machine.simulated = gpu_is_simulated();
    machine.time_sliced = strstr(comm_info(comm, "topology"), "without MPS") != NULL;
    machine.taking_turns = machine.time_sliced && !machine.simulated;
    machine.multicast = strcmp(comm_info(comm, "path"), "multicast") == 0;
    if (world_rank == 0) {
        printf("%d ranks on %s (%s)", world_size, gpu_name(), comm_info(comm, "topology"));
        printf(", path: %s\n", comm_info(comm, "path"));
    }
    comm_close(&comm);
}

static void run_case(const char *name)
{
    const struct test_case *test = cases;
    while (test && strcmp(test->name, name) != 0)
        test = test->next;
    if (!test)
        die("there is no case %s", name);
    const double start = MPI_Wtime();
    running = name;
    draws = openings = 0;
    test->run();
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0)
        printf("ok %s (%.1f s)\n", name, MPI_Wtime() - start);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const char *const seed_text = getenv("TEST_SEED");
    const int wanted = has_flag(argv, "--threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided = 0;
    choose_driver(argv);
    seed = seed_text ? strtoull(seed_text, NULL, 10) : seed;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    world_rank = rank_in(MPI_COMM_WORLD);
    world_size = size_of(MPI_COMM_WORLD);
    CHECK(provided >= wanted, "this MPI has no MPI_THREAD_MULTIPLE");
    hide_gpus(argv);
    machine.gpu = !has_flag(argv, "--no-driver") && gpu_start();
    CHECK(machine.gpu || has_flag(argv, "--no-driver"),
          "a rank has neither a GPU nor the simulator");
    survey();
    for (int i = 1; i < argc; i++)
        if (argv[i][0] != '-')
            run_case(argv[i]);
    MPI_Finalize();
    return 0;
}
