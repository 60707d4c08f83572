/* The choice of an algorithm: a pure function of what every rank knows. */
#ifndef SC_CHOOSE_H
#define SC_CHOOSE_H

#include "call.h"
#include "crossovers.h"
#include "settings.h"

enum sc_level {
    SC_UNTRIED,
    SC_READY,
    SC_LOST, /* set-up failed, and is not tried again */
};

/* What the team has. The fabric and the crossovers are known once `gpu` is SC_READY. */
struct sc_means {
    enum sc_level gpu, scratch;
    bool multicast;        /* as far as is known, until the scratch exists */
    uint64_t narrow_bytes; /* what one round of the control region's channels holds */
    struct sc_fabric fabric;
    struct sc_crossovers crossovers[SC_COLLECTIVES];
};

/* What the ranks' buffers have in common. Without a meeting only the windows are filled in, from
 * this rank's buffers; they then decide no more than the name, twoshot or staged, of one kernel. */
struct sc_facts {
    unsigned traits;
    bool windows;     /* the buffers that twoshot's peers touch lie in windows */
    bool all_windows; /* both buffers do */
};

struct sc_choice {
    enum sc_algorithm algorithm;
    bool hosted; /* ranks meet only on the host, and one launches for each GPU */
    const char *reason;
    bool twohop; /* in that kernel, over the channels of the scratch */
    bool offers; /* the kernel uses windows if it finds that every rank has them */
};

/* Why the settings or the operation keep a call off the GPU, or NULL. */
const char *sc_choose_obstacle(const struct sc_settings *settings, const struct sc_call *call,
                               int ranks);

/* Why buffers with these traits keep a blocking call off the GPU, or NULL. */
const char *sc_choose_memory_obstacle(unsigned traits);

/* For a call with no obstacle, on a team whose `gpu` is SC_READY. */
struct sc_choice sc_choose(const struct sc_settings *settings, const struct sc_means *means,
                           const struct sc_call *call, const struct sc_facts *facts);

bool sc_choice_needs_scratch(const struct sc_choice *choice);

#endif
