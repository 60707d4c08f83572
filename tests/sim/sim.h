/* What the simulator's files share. One lock guards all of its state. */
#ifndef SIM_H
#define SIM_H

#include "control.h"
#include "fibers.h"

#include <cuda.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { SIM_MAX_GPUS = 16, SIM_THREADS = 3 * SIM_WARP, SIM_PAGE = 65536, SIM_GRANULE = 2 << 20 };

struct CUctx_st {
    int device, references;
    unsigned long long id; /* 0 while there is no context */
    CUstream legacy;
};

struct sim_machine {
    bool started, mps, fabric, multicast, broken_peer, broken_multicast;
    const char *links;
    int threads;                  /* the most in a block */
    int count, gpu[SIM_MAX_GPUS]; /* by ordinal */
    long live;
    size_t device_bytes;
};

extern struct sim_machine sim;
extern pthread_mutex_t sim_lock;

enum sim_need { SIM_QUERY, SIM_DRIVER, SIM_CONTEXT, SIM_RELEASE };

CUresult sim_enter(const char *name, enum sim_need need);
void sim_leave(const CUresult *entered);

/* Opens a driver call, and holds the lock until it returns. A call that releases returns `entered`
 * at its end. */
#define SIM_CALL(need)                                                                             \
    const CUresult entered __attribute__((cleanup(sim_leave))) = sim_enter(__func__, need);        \
    if (entered != CUDA_SUCCESS && (need) != SIM_RELEASE)                                          \
    return entered

#define SIM_REQUIRE(condition, error)                                                              \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return CUDA_ERROR_##error;                                                             \
    } while (0)

#define SIM_TRY(call)                                                                              \
    do {                                                                                           \
        const CUresult tried = (call);                                                             \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

_Noreturn void sim_die(const char *what, uint64_t address);
CUcontext sim_current(void);

/* ---- Address ranges ---- */

enum sim_kind {
    SIM_MALLOC,
    SIM_POOL,
    SIM_IPC,
    SIM_RESERVED,
    SIM_MAPPED,
    SIM_MULTICAST, /* device addresses */
    SIM_MANAGED,
    SIM_HOST_ALLOCATED,
    SIM_HOST_REGISTERED
};

/* The first page of the file behind any device memory or multicast object. */
struct sim_header {
    size_t bytes;
    uint64_t identity;
    unsigned handle_types;
    _Atomic int ipc_opens;
    int devices; /* 0 unless it is a multicast object */
    _Atomic int added;
    struct {
        int gpu;
        _Atomic int process, file; /* of the memory bound, or 0 */
    } member[SIM_MAX_GPUS];
};

struct sim_file {
    int descriptor, references;
    bool imported;
    struct sim_header *header;
};

struct sim_range {
    struct sim_range *next;
    enum sim_kind kind;
    uint64_t base;
    size_t bytes;
    unsigned long long id;
    CUcontext context;
    int device, opens;
    struct sim_file *file;
    char *members[SIM_MAX_GPUS];
};

struct sim_file *sim_file_create(size_t bytes);
struct sim_file *sim_file_adopt(int descriptor);
int sim_file_open_remote(int process, int descriptor);
void sim_file_release(struct sim_file *file);

/* Base 0 finds free device addresses. The range takes over the reference to the file. */
struct sim_range *sim_range_add(enum sim_kind kind, uint64_t base, size_t bytes,
                                struct sim_file *file);
void sim_range_remove(struct sim_range *range);

/* The newest range that holds the address, so a mapping before its reservation. */
struct sim_range *sim_range_find(uint64_t address);
struct sim_range *sim_range_find_opened(uint64_t identity);
void sim_range_grant(struct sim_range *range);
void sim_ranges_drop(CUcontext context);

/* Where the simulator reaches `bytes` at an address, or NULL if they are not all there. */
char *sim_resolve(uint64_t address, size_t bytes, bool *pageable);

/* ---- Streams ---- */

struct sim_op {
    struct sim_op *next;
    void (*run)(const struct sim_op *op); /* without the lock */
    union {
        struct {
            char *to;
            const char *from; /* NULL to fill with `value` */
            size_t to_pitch, from_pitch, bytes, rows;
            int value;
        } copy;
        struct {
            uint32_t *address, value;
        } word;
        struct {
            CUhostFn function;
            void *argument;
        } host;
        struct {
            CUstream stream;
            uint64_t ticket;
        } mark;
        struct sim_launch launch;
    };
};

/* Appends a copy of the operation to the stream, or to its capture. */
CUresult sim_submit(CUstream stream, const struct sim_op *op, bool wait);
void sim_synchronize(CUcontext context);

/* Fails, and invalidates the capture, if this thread may not now make a call that could wait. */
CUresult sim_check_not_capturing(void);

#endif
