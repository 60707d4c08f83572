/* How kernels run: each CUDA thread is a fiber of the stream's thread. All blocks are resident. */
#ifndef SIM_FIBERS_H
#define SIM_FIBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SIM_ARGUMENT_BYTES = 640, SIM_SHARED_BYTES = 512, SIM_SHARED_KINDS = 3, SIM_WARP = 32 };

struct CUfunc_st {
    struct CUfunc_st *next;
    const char *name;
    void (*entry)(const void *arguments);
    size_t argument_bytes;
};

extern struct CUfunc_st *sim_kernels;

struct sim_launch {
    const struct CUfunc_st *function;
    uint32_t blocks, threads;
    uint64_t arguments[SIM_ARGUMENT_BYTES / 8];
};

void sim_launch_run(const struct sim_launch *launch);

/* Gives up the CPU, for longer the more turns a wait has taken. */
void sim_idle(unsigned turn);

/* ---- For the running fiber ---- */

struct sim_place {
    uint32_t thread, threads, block, blocks;
};

const struct sim_place *sim_here(void);
bool sim_block_all(bool vote);
void sim_relax(void);

/* Waits for the whole warp, and returns the value of each of its threads. */
const uint32_t *sim_warp_share(uint32_t value);

/* The block's shared memory for one `kind` of object. It starts as garbage. */
void *sim_shared(const void *kind);

#define SIM_ARENA (UINT64_C(1) << 38)
extern uint64_t sim_arena;

static inline bool sim_is_device(uint64_t address)
{
    return sim_arena && address - sim_arena < SIM_ARENA;
}

/* These end the process on a bad access. */
void *sim_host_access(uint64_t address, size_t bytes);
void sim_misaligned(uint64_t address);

/* One GPU's memory behind a multicast address; NULL after the last. */
void *sim_multicast_member(uint64_t address, int member);

#ifdef __cplusplus
}
#endif

#endif
