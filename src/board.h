/* The board: host memory that a group shares. Ranks meet on it, and kernels signal through it. */
#ifndef SC_BOARD_H
#define SC_BOARD_H

#include "peers.h"
#include "settings.h"

#include <stdatomic.h>

/* Where a buffer lies: in window `window - 1` of the team, or in none if that is 0. */
struct sc_place {
    uint64_t offset;
    uint32_t window;
};

/* What a rank says at a meeting. */
struct sc_post {
    struct sc_place in, out;
    uint64_t bytes;
    uint8_t purpose, collective, type, op, root, traits, status;
    bool interposed;
};

struct sc_board_rank {
    struct {
        _Alignas(128) _Atomic uint64_t call;
        struct sc_post post;
    } slot[2];
    _Alignas(128) _Atomic uint64_t passed; /* the last call that this rank made without meeting */
    _Atomic uint64_t in_mpi;               /* the last of those that it left to MPI */
    _Atomic uint64_t finished; /* the last call whose hosted kernel this rank has seen end */
    char message[2][SC_MESSAGE_BYTES];
};

struct sc_board_memory {
    struct sc_signals signals;
    char abort_message[SC_MAX_RANKS][SC_MESSAGE_BYTES];
    struct sc_board_rank rank[SC_MAX_RANKS];
};

struct sc_board {
    const struct sc_peers *peers;
    const struct sc_settings *settings;
    struct sc_board_memory *memory;
    uint64_t calls, meetings;
    uint64_t met_in; /* the call of the latest meeting */
};

/* Collective. */
enum sc_status sc_board_open(struct sc_board *board, const struct sc_peers *peers,
                             const struct sc_settings *settings);
void sc_board_close(struct sc_board *board);

/* Passes the timeout setting on to this rank's kernels. */
void sc_board_apply_timeout(const struct sc_board *board);

/* A meeting is a post and then a read, which waits for every rank's post. If one carries a failure,
 * all ranks return it with its message. */
void sc_board_post(struct sc_board *board, const struct sc_post *own);
enum sc_status sc_board_read(struct sc_board *board, struct sc_post all[SC_MAX_RANKS]);

/* Counts a call that does not meet. A peer that does meet in that call then aborts the team. */
void sc_board_pass(struct sc_board *board);

/* The same for an interposed call on host memory, which is MPI's whatever the peers have. To those
 * that meet in an interposed call, every rank then seems to have posted host memory. */
void sc_board_go_to_mpi(struct sc_board *board);

/* Ends the team for every rank and kernel, with the current message as the cause. */
void sc_board_abort(const struct sc_board *board);

/* Fails, with the cause, once the team has been aborted. */
enum sc_status sc_board_check(const struct sc_board *board);

/* Words that kernels touch too. */
static inline uint32_t sc_signal_load(const uint32_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static inline void sc_signal_store(uint32_t *word, uint32_t value) /* NOLINT: it is written */
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

#endif
