/* Meetings alternate between two slots. A rank writes a slot again only after the meeting in
 * between, at which every peer has finished reading it. A meeting is void if a rank goes to MPI
 * instead: nobody reads its posts, and the next one takes the same slot. */
#include "board.h"

#include "memory.h"
#include "util.h"
#include "wait.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

enum { NAME_BYTES = 48 };

static enum sc_status create_file(char name[NAME_BYTES])
{
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) < 0)
        return sc_fail_errno("getrandom");
    snprintf(name, NAME_BYTES, "/symmcoll-%ld-%016" PRIx64, (long)getpid(), random);
    const int file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (file < 0)
        return sc_fail_errno("shm_open");
    /* Unlike ftruncate, this fails now if /dev/shm is full, and not with SIGBUS later. */
    const int error = posix_fallocate(file, 0, sizeof(struct sc_board_memory));
    close(file);
    errno = error;
    return error ? sc_fail_errno("posix_fallocate in /dev/shm") : SC_OK;
}

static enum sc_status map_memory(struct sc_board *board, int file)
{
    void *const memory = mmap(NULL, sizeof *board->memory, PROT_READ | PROT_WRITE,
                              file < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return sc_fail_errno("mmap");
    board->memory = memory;
    return SC_OK;
}

static enum sc_status map_file(struct sc_board *board, const char *name)
{
    const int file = shm_open(name, O_RDWR, 0);
    if (file < 0)
        return sc_fail_errno("shm_open");
    const enum sc_status status = map_memory(board, file);
    close(file);
    return status;
}

enum sc_status sc_board_open(struct sc_board *board, const struct sc_peers *peers,
                             const struct sc_settings *settings)
{
    *board = (struct sc_board){.peers = peers, .settings = settings};
    if (peers->size == 1)
        return map_memory(board, -1);
    char name[NAME_BYTES] = "", names[SC_MAX_RANKS][NAME_BYTES];
    enum sc_status status = sc_peers_vote(peers, peers->rank == 0 ? create_file(name) : SC_OK);
    if (status == SC_OK)
        status = sc_peers_allgather(peers, name, names, sizeof name);
    if (status == SC_OK)
        status = sc_peers_vote(peers, map_file(board, names[0]));
    if (*name)
        shm_unlink(name);
    if (status != SC_OK)
        sc_board_close(board);
    return status;
}

void sc_board_close(struct sc_board *board)
{
    if (board->memory)
        munmap(board->memory, sizeof *board->memory);
    board->memory = NULL;
}

void sc_board_apply_timeout(const struct sc_board *board)
{
    const uint64_t ticks = sc_div_up((uint64_t)board->settings->timeout_ms * 1000000, SC_TICK_NS);
    sc_signal_store(&board->memory->signals.rank[board->peers->rank].timeout_ticks,
                    (uint32_t)sc_min(ticks, UINT32_MAX));
}

/* To the latest meeting. */
static bool has_posted(const struct sc_board *board, int rank)
{
    return atomic_load_explicit(&board->memory->rank[rank].slot[board->meetings % 2].call,
                                memory_order_acquire) == board->met_in;
}

/* The first of the ranks that has made the latest meeting's call without posting, or -1. */
static int find_absent(const struct sc_board *board, uint32_t ranks, bool only_in_mpi)
{
    for (int r = 0; r < board->peers->size; r++) {
        const struct sc_board_rank *const rank = &board->memory->rank[r];
        if (ranks >> r & 1 &&
            atomic_load(only_in_mpi ? &rank->in_mpi : &rank->passed) >= board->met_in &&
            !has_posted(board, r))
            return r;
    }
    return -1;
}

static enum sc_status refuse_absence(const struct sc_board *board, int rank, enum sc_status own)
{
    if (own == SC_OK)
        sc_set_message("rank %d enqueued a call, or left it to MPI, where this rank made a "
                       "different one",
                       board->peers->names[rank]);
    sc_board_abort(board);
    return own == SC_OK ? SC_ERR_OTHER : own;
}

static enum sc_status await_posts(const struct sc_board *board, const struct sc_post *own,
                                  bool *is_void)
{
    struct sc_wait wait = {.board = board};
    for (uint32_t missing = (1U << board->peers->size) - 1;;) {
        for (int r = 0; r < board->peers->size; r++)
            if (missing >> r & 1 && has_posted(board, r))
                missing &= ~(1U << r);
        if (!missing)
            return SC_OK;
        const int absent =
            own->interposed || wait.is_long ? find_absent(board, missing, false) : -1;
        if (absent >= 0) {
            *is_void = own->interposed && find_absent(board, missing, true) >= 0;
            return *is_void ? SC_OK : refuse_absence(board, absent, (enum sc_status)own->status);
        }
        SC_TRY(sc_wait_for_ranks(&wait, missing));
    }
}

void sc_board_post(struct sc_board *board, const struct sc_post *own)
{
    struct sc_board_rank *const self = &board->memory->rank[board->peers->rank];
    board->met_in = ++board->calls;
    const uint64_t side = ++board->meetings % 2;
    self->slot[side].post = *own;
    if (own->status != SC_OK)
        snprintf(self->message[side], SC_MESSAGE_BYTES, "%s", sc_message());
    atomic_store_explicit(&self->slot[side].call, board->met_in, memory_order_release);
}

enum sc_status sc_board_read(struct sc_board *board, struct sc_post all[SC_MAX_RANKS])
{
    const struct sc_board_rank *const ranks = board->memory->rank;
    const uint64_t side = board->meetings % 2;
    struct sc_post own = ranks[board->peers->rank].slot[side].post;
    bool is_void = false;
    SC_TRY(await_posts(board, &own, &is_void));
    board->meetings -= is_void;
    own.traits = SC_PAGEABLE;
    if (own.status != SC_OK)
        return (enum sc_status)own.status;
    for (int r = 0; r < board->peers->size; r++) {
        all[r] = is_void ? own : ranks[r].slot[side].post;
        if (all[r].status != SC_OK)
            return SC_FAIL(all[r].status, "rank %d: %s", board->peers->names[r],
                           ranks[r].message[side]);
    }
    return SC_OK;
}

void sc_board_pass(struct sc_board *board)
{
    atomic_store_explicit(&board->memory->rank[board->peers->rank].passed, ++board->calls,
                          memory_order_release);
}

void sc_board_go_to_mpi(struct sc_board *board)
{
    atomic_store_explicit(&board->memory->rank[board->peers->rank].in_mpi, board->calls + 1,
                          memory_order_release);
    sc_board_pass(board);
}

void sc_board_abort(const struct sc_board *board)
{
    const uint32_t rank = (uint32_t)board->peers->rank;
    if (sc_signal_load(&board->memory->signals.abort))
        return;
    snprintf(board->memory->abort_message[rank], SC_MESSAGE_BYTES, "%s", sc_message());
    sc_signal_store(&board->memory->signals.abort, SC_ABORT_WORD(SC_ABORT_FAILURE, rank, 0U));
}

enum sc_status sc_board_check(const struct sc_board *board)
{
    const uint32_t word = sc_signal_load(&board->memory->signals.abort);
    const uint32_t rank = word >> 8 & 0xff;
    const int *const names = board->peers->names;
    switch (word & 0xff) {
    case SC_ABORT_NONE:
        return SC_OK;
    case SC_ABORT_TIMEOUT:
        return SC_FAIL(SC_ERR_OTHER, "aborted: rank %d: timed out waiting for rank %d", names[rank],
                       names[word >> 16]);
    case SC_ABORT_OVERLAP:
        return SC_FAIL(SC_ERR_OTHER,
                       "aborted: rank %d: two calls on one communicator ran at once; order the "
                       "graph launches that hold them",
                       names[rank]);
    default:
        return SC_FAIL(SC_ERR_OTHER, "aborted: rank %d: %s", names[rank],
                       board->memory->abort_message[rank]);
    }
}
