/* Launches that a program repeats, kept as graphs of one kernel. Solvers make the same few blocking
 * calls over and over, and on an H100 such a graph starts about 2 us sooner than a launch does. */
#ifndef SC_REPEATS_H
#define SC_REPEATS_H

#include "driver.h"
#include "plan.h"

enum { SC_REPEATS = 32 };

/* A launch, as bytes that can be compared. */
struct sc_kernel_call {
    CUfunction function;
    struct sc_grid grid;
    struct sc_hosted_args args; /* most kernels take only its first member */
};

struct sc_repeats {
    struct sc_repeat {
        struct sc_kernel_call call;
        unsigned
            credit; /* rises when the call comes again, and falls when another wants the slot */
        CUgraphExec graph;
    } slots[SC_REPEATS];
};

/* The graph for this launch, once it has come often enough to pay for one; otherwise NULL. */
CUgraphExec sc_repeats_find(struct sc_repeats *repeats, struct sc_kernel_call *call);

void sc_repeats_release(struct sc_repeats *repeats);

#endif
