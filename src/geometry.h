/* Pure arithmetic: how a team's memory is cut up. It depends only on what every rank knows. */
#ifndef SC_GEOMETRY_H
#define SC_GEOMETRY_H

#include "context.h"
#include "fabric.h"
#include "settings.h"

/* The control region holds struct sc_control, then the channels of oneshot. The scratch holds the
 * lanes, then the channels of twohop, then the area that driver copies pass through. */
struct sc_geometry {
    uint32_t ranks;
    uint32_t threads, oneshot_threads; /* in the largest blocks */
    uint32_t blocks;                   /* the largest grid of a kernel that waits */
    uint32_t hosted_blocks;            /* and of one that does not */
    bool shared, crowded;              /* ranks share a GPU; and run on it at once */
    bool one_gpu;                      /* all of them share it */
    uint64_t control_bytes, scratch_bytes;
    uint64_t reserve_bytes; /* left over for the step between groups */
    uint32_t inbox_bytes, shelf_bytes, lane_bytes;
    uint32_t slots[SC_COLLECTIVES]; /* the most of a part that a block of staged moves in a step */
    uint64_t oneshot_offset, twohop_offset, area_offset, area_bytes;
    uint32_t oneshot_channels, twohop_channels;
};

struct sc_geometry sc_geometry_make(const struct sc_fabric *fabric,
                                    const struct sc_settings *settings, bool with_reserve);

#endif
