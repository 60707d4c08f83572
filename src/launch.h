/* Launches the kernels. A blocking one ends with a word in host memory, which comes 2 to 4 us
 * sooner than a stream synchronize returns. */
#ifndef SC_LAUNCH_H
#define SC_LAUNCH_H

#include "team.h"

struct sc_launch {
    enum sc_kernel kernel;
    CUstream stream;
    bool one_hop;                        /* see sc_plan */
    bool offers;                         /* as in struct sc_choice */
    bool blocks;                         /* return only when the kernel is done */
    const struct sc_hosted_args *hosted; /* of SC_KERNEL_HOSTED: all but its `call` */
};

/* Peers may already be waiting, so a failure aborts the team. */
enum sc_status sc_launch(struct sc_team *team, const struct sc_call *call,
                         const struct sc_launch *launch);

/* Widens `count` 16-bit floats to float, or narrows as many floats. */
enum sc_status sc_launch_convert(struct sc_team *team, enum sc_type type, bool widen, uint64_t to,
                                 uint64_t from, uint64_t count, CUstream stream);

#endif
