/* The MPI tests. One program holds every case; the .test scripts say which to run, on what. */
#ifndef SUITE_H
#define SUITE_H

#include "calls.h"
#include "reduction.h"

#include <stdlib.h>
#include <string.h>

#define CHECK(condition, ...)                                                                      \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail(__FILE__, __LINE__, #condition, __VA_ARGS__);                                     \
    } while (0)

/* The call succeeds; or fails with that class, and a message that holds `words`. */
#define OK(call) expect_code(__FILE__, __LINE__, (call), MPI_SUCCESS, "")
#define FAILS(call, class, words) expect_code(__FILE__, __LINE__, (call), class, words)

/* `allowed` is one or more names, such as "oneshot staged". */
#define RAN(comm, allowed) expect_info(__FILE__, __LINE__, comm, "last_algorithm", allowed, true)
#define INFO_HAS(comm, key, words) expect_info(__FILE__, __LINE__, comm, key, words, false)

_Noreturn void fail(const char *file, int line, const char *condition, const char *format, ...)
    SC_PRINTF(4);
void expect_code(const char *file, int line, int code, int class, const char *words);
void expect_info(const char *file, int line, MPI_Comm comm, const char *key, const char *words,
                 bool one_of);

struct test_case {
    struct test_case *next;
    const char *name;
    void (*run)(void);
};

void add_case(struct test_case *test);

#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        static struct test_case test = {NULL, #name, name};                                        \
        add_case(&test);                                                                           \
    }                                                                                              \
    static void name(void)

extern int world_rank, world_size;

/* What the ranks run on. */
extern struct machine {
    bool gpu, simulated, multicast;
    bool taking_turns; /* ranks share a real GPU without MPS, where every call takes milliseconds */
    bool time_sliced;  /* the same, also in the simulator */
} machine;

/* How often to repeat something: `usual` times, or far fewer where calls are slow. */
int rounds(int usual);

/* The first `size` ranks, as a new communicator that returns errors; MPI_COMM_NULL on the others.
 * With hints it is also set up. comm_close waits for all ranks of the job. */
MPI_Comm comm_open(int size, const char *hints);
void comm_close(MPI_Comm *comm);

/* Collective. Loads a tuning file that gives every call these four sizes. */
int comm_tune(MPI_Comm comm, const char *sizes);

/* With these, `staged` uses the lanes at any size. */
#define ONLY_LANES "0 0 0 unlimited"

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
void sleep_ms(int milliseconds);

/* Delays the stream. */
void stream_stall(CUstream stream, int milliseconds);

/* The same numbers on every rank, from the seed that TEST_SEED sets. */
uint64_t mix(uint64_t a, uint64_t b);
uint64_t draw(uint64_t below);

/* What the library writes to standard error between these two. The text lasts until the next. */
void listen_begin(void);
const char *listen_end(void);
int occurrences(const char *text, const char *words);

#endif
