/* symmcoll-bench: checks and times the collectives beside MPI and NCCL. */
#ifndef BENCH_H
#define BENCH_H

#include "calls.h"
#include "reduction.h"
#include "settings.h"

enum mode { BLOCKING, PRELOAD, STREAM, GRAPH, OVERLAP, MODES };
enum memory { ORDINARY, WINDOW, CAPTURED, HOST, MEMORIES };
enum contender { OURS, PLAIN_MPI, NCCL, CONTENDERS };
enum { MAX_SIZES = 256, MAX_SETS = 32 };

extern const char *const mode_names[MODES];
extern const char *const memory_names[MEMORIES];
extern const char *const contender_names[CONTENDERS];

/* The sets are bit masks. */
struct options {
    unsigned collectives, modes, memories, types, contenders, algorithms;
    int64_t sizes[MAX_SIZES], largest;
    size_t size_count;
    int64_t offset, milliseconds;
    const char *nccl, *output;
    bool tune, csv, check_only, rotate, compute;
};

extern struct options options;
extern int rank, ranks;

/* False if the program should end, with *status. */
bool options_parse(int argc, char **argv, int *status);

/* One row of the table. */
struct row {
    enum sc_collective collective;
    enum mode mode;
    enum memory memory;
    enum sc_type type;
    size_t count; /* as in the call */
    size_t bytes; /* of the larger buffer */
};

/* ---- data.c ---- */

/* Two buffers of `bytes` each. Calls use them in `sets` of equal size, in turn. */
struct arena {
    char *in, *out;
    size_t bytes;
    bool on_host;
};

size_t arena_bytes(void);

/* Collective the first time. */
const struct arena *data_arena(enum memory memory);

/* With the whole elements that fit in `bytes`, but at least one per rank. */
struct row data_row(enum sc_collective collective, enum mode mode, enum memory memory,
                    enum sc_type type, int64_t bytes);
int data_sets(const struct row *row);
struct call data_call(const struct row *row, const struct arena *arena, int set);

/* Writes fresh inputs and poisons the outputs; and ends the job unless the outputs are right. */
void data_prepare(const struct row *row, const struct arena *arena);
void data_verify(const struct row *row, const struct arena *arena, enum contender contender);

/* ---- nccl.c ---- */

/* Collective. Returns a line for the header; *usable says whether NCCL can be timed. */
const char *nccl_start(bool *usable);
void nccl_stop(void);
bool nccl_supports(const struct row *row);

/* Collective. NULL if this NCCL has no symmetric windows. */
const struct arena *nccl_windows(void);
void nccl_call(const struct call *call, enum sc_type type, CUstream stream);

/* ---- timing.c ---- */

void timing_start(void);
bool mpi_is_cuda_aware(void);

/* Collective. Microseconds per call, with checked results; 0 with --check-only. */
double time_row(const struct row *row, const struct arena *arena, enum contender contender);

/* Collective. Bytes read plus written per second by a large copy on rank 0's GPU. */
double time_copy(void);

/* Collective. Seconds to set up one more communicator of all ranks. */
double time_set_up(void);

/* ---- tune.c ---- */

/* Collective. False, after saying why, if it could not. */
bool tune(void);

#endif
