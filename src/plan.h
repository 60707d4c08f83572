/* Pure arithmetic: the grid of a launch, and how it cuts the work. Whatever peers must agree on
 * depends only on the geometry, the kernel, the collective and the size. */
#ifndef SC_PLAN_H
#define SC_PLAN_H

#include "geometry.h"

struct sc_grid {
    uint32_t blocks, threads;
};

/* Completes args from its bytes, collective and buffers. With `one_hop`, the vector of an
 * all-reduce is a single part. A hosted launch works on `parts` parts. */
struct sc_grid sc_plan(const struct sc_geometry *geometry, enum sc_kernel kernel, bool one_hop,
                       uint32_t parts, struct sc_args *args);

#endif
