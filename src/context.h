/* What the library keeps for each CUDA context that it has worked in: the kernels. */
#ifndef SC_CONTEXT_H
#define SC_CONTEXT_H

#include "abi.h"
#include "driver.h"

#include <stdatomic.h>

enum sc_kernel {
    SC_KERNEL_ONESHOT,
    SC_KERNEL_TWOHOP,
    SC_KERNEL_HOSTED,
    SC_KERNEL_STAGED,
    SC_KERNEL_MULTIMEM,
    SC_KERNEL_CONVERT,
    SC_KERNELS
};

struct sc_context {
    struct sc_context *next;
    CUcontext handle;
    CUdevice device;
    unsigned long long id;
    void *anchor; /* memory that dies with the context, and so tells whether it lives */
    unsigned long long anchor_id;
    CUmodule modules[SC_KERNELS];
    CUfunction functions[SC_KERNELS][SC_REDUCERS];
    int threads;         /* in the largest block of any kernel; 0 until they are loaded */
    int architecture;    /* that the loaded kernels were compiled for: 90 for 9.0 */
    bool launches_early; /* programmatic dependent launch works, also under capture */
    atomic_int teams;
};

/* A thread's stay in a context. */
struct sc_visit {
    bool entered, pushed;
    CUstreamCaptureMode mode;
};

/* The record of the current context. */
enum sc_status sc_context_get(struct sc_context **context);

/* Loads every kernel now, since a lazy load can wait behind a kernel that spins. */
enum sc_status sc_context_load_kernels(struct sc_context *context);

bool sc_context_alive(const struct sc_context *context);

/* Makes the context current, and lets this thread use it while any thread captures a graph. */
enum sc_status sc_context_enter(const struct sc_context *context, struct sc_visit *visit);

/* The same for a context that is known to live. NULL enters none. */
enum sc_status sc_context_enter_handle(CUcontext handle, struct sc_visit *visit);
void sc_context_leave(struct sc_visit *visit);

void sc_contexts_release(void);

/* The fatbins, in the order of enum sc_kernel. */
extern const unsigned char sc_image_oneshot[], sc_image_twohop[], sc_image_hosted[],
    sc_image_staged[], sc_image_multimem[], sc_image_convert[];

#endif
