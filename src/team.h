/* A team: one group of ranks, and what they have set up together.
 *
 * Set-up comes in steps, each when it is first needed: the board, for any call; the control region,
 * for the first call on the GPU; the scratch, for the first large one. Every step ends in a vote,
 * so all ranks always have the same means. */
#ifndef SC_TEAM_H
#define SC_TEAM_H

#include "choose.h"
#include "geometry.h"
#include "order.h"
#include "region.h"
#include "repeats.h"
#include "window.h"

/* What a meeting is for. Ranks that disagree about it get an error. */
enum sc_purpose {
    SC_FOR_BLOCKING_CALL,
    SC_FOR_STREAM_CALL,
    SC_FOR_STEP,
    SC_FOR_INIT,
    SC_FOR_ALLOC,
    SC_FOR_FREE,
    SC_FOR_REGISTER,
    SC_FOR_DEREGISTER,
    SC_FOR_REGISTER_CAPTURED,
    SC_FOR_DEREGISTER_CAPTURED,
    SC_PURPOSES
};

struct sc_team {
    struct sc_peers peers;
    const struct sc_settings *settings;
    bool is_part; /* one of several groups: it keeps a reserve for the step between them */
    struct sc_board board;
    struct sc_means means;
    char cause[SC_MESSAGE_BYTES];           /* why there is no GPU path, or no scratch */
    char multicast_cause[SC_MESSAGE_BYTES]; /* why there is no multicast */

    struct sc_context *context;
    bool context_is_gone; /* the program has destroyed it; blocking calls go on through MPI */
    struct sc_gpu gpus[SC_MAX_RANKS];
    struct sc_geometry geometry;
    struct sc_shape shape;
    struct sc_channels oneshot_channels, twohop_channels;
    struct sc_region control, scratch;
    bool board_registered;
    CUstream stream;      /* for blocking calls and set-up */
    CUstream side_stream; /* for overlapped calls */
    CUevent fork;
    struct sc_order order;
    bool said_slow;
    struct sc_windows windows;
    struct sc_repeats repeats;
};

/* Collective. The settings must outlive the team, and the team must not move. */
enum sc_status sc_team_open(struct sc_team *team, const struct sc_peers *peers,
                            const struct sc_settings *settings, bool is_part);

/* After a change to the settings. */
void sc_team_apply_settings(struct sc_team *team);

/* Waits for this rank's work, but for no peer. */
void sc_team_close(struct sc_team *team);

/* Collective, and bound to the current context. The outcome is in team->means. If a rank has no
 * context the level stays SC_UNTRIED. */
void sc_team_set_up_gpu(struct sc_team *team);
void sc_team_set_up_scratch(struct sc_team *team);

/* Enters the team's context; before set-up, the current one or else the memory's, if any. */
enum sc_status sc_team_enter(const struct sc_team *team, const struct sc_memory *memory,
                             struct sc_visit *visit);

/* As sc_board_read, and checks that all ranks have posted the same purpose and call. */
enum sc_status sc_team_read(struct sc_team *team, struct sc_post all[SC_MAX_RANKS]);

/* A whole meeting, with nothing to say but a status. */
enum sc_status sc_team_barrier(struct sc_team *team, enum sc_purpose purpose, enum sc_status own);

/* Warns "what: cause" from the communicator's rank 0. `what` is a literal; a process warns of it
 * once, and later only logs it. */
void sc_team_warn(const struct sc_team *team, const char *what, const char *cause);

/* Copies on the team's stream, and waits. */
enum sc_status sc_team_copy(const struct sc_team *team, uint64_t to, uint64_t from, size_t bytes);

/* The part of a rank's scratch that driver copies pass through. */
static inline uint64_t sc_team_area(const struct sc_team *team, int rank)
{
    return sc_region_of(&team->scratch, rank) + team->geometry.area_offset;
}

#endif
