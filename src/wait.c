#include "wait.h"

#include <sched.h>
#include <stdio.h>
#include <time.h>

enum { SPIN_NS = 30000 };       /* a small call is over by then, and makes no system call */
enum { SAMPLE_NS = 250000000 }; /* longer than a waiting kernel goes without saying so */

uint64_t sc_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t take_turn(struct sc_wait *wait)
{
    const uint64_t now = sc_clock_ns();
    if (wait->began == 0)
        wait->began = wait->sampled = wait->stalled = now;
    wait->is_long = now - wait->began > SPIN_NS;
    if (wait->is_long) {
        wait->board->peers->progress(wait->board->peers->handle);
        sched_yield();
    }
    return now;
}

static void name_ranks(const struct sc_peers *peers, uint32_t mask, char *text, size_t size)
{
    size_t used = (size_t)snprintf(text, size, mask & (mask - 1) ? "ranks" : "rank");
    for (int r = 0; r < peers->size && used < size; r++)
        if (mask >> r & 1)
            used += (size_t)snprintf(text + used, size - used, "%s %d",
                                     mask & ((1U << r) - 1) ? "," : "", peers->names[r]);
}

static void mind_the_time(struct sc_wait *wait, uint64_t now, uint32_t missing)
{
    const struct sc_board *const board = wait->board;
    const struct sc_settings *const settings = board->settings;
    const int64_t waited_ms = (int64_t)((now - wait->stalled) / 1000000);
    const bool warn =
        !wait->warned && settings->warn_after_ms && waited_ms >= settings->warn_after_ms;
    const bool give_up = settings->timeout_ms && waited_ms >= settings->timeout_ms;
    if (!warn && !give_up)
        return;
    char names[SC_MESSAGE_BYTES];
    name_ranks(board->peers, missing, names, sizeof names);
    if (give_up) {
        sc_set_message("timed out waiting for %s", names);
        sc_board_abort(board);
    } else {
        sc_log(settings, SC_LOG_WARN, "rank %d has waited %.1f s for %s, and keeps waiting",
               board->peers->names[board->peers->rank], (double)waited_ms / 1000, names);
        wait->warned = true;
    }
}

enum sc_status sc_wait_for_ranks(struct sc_wait *wait, uint32_t missing)
{
    const uint64_t now = take_turn(wait);
    if (!wait->is_long)
        return SC_OK;
    mind_the_time(wait, now, missing);
    return sc_board_check(wait->board);
}

static bool only_first(const uint32_t *ours, const uint32_t *theirs)
{
    return sc_signal_load(ours) && !sc_signal_load(theirs);
}

/* The ranks that a kernel says it waits for, and those that have not answered a `copy` flag. */
static uint32_t sample_missing(const struct sc_board *board)
{
    struct sc_rank_signals *const signals = board->memory->signals.rank;
    const int self = board->peers->rank;
    uint32_t missing = 0;
    for (int r = 0; r < board->peers->size; r++) {
        if (sc_signal_load(&signals[self].missing[r]) ||
            only_first(&signals[r].ready[self], &signals[self].ready[r]) ||
            only_first(&signals[r].taken[self], &signals[self].taken[r]))
            missing |= 1U << r;
        sc_signal_store(&signals[self].missing[r], 0);
    }
    return missing;
}

/* Kernels see an abort themselves. A stream that waits for a flag needs the flag. */
static void release_stream(const struct sc_board *board)
{
    struct sc_rank_signals *const own = &board->memory->signals.rank[board->peers->rank];
    for (int r = 0; r < board->peers->size; r++) {
        sc_signal_store(&own->ready[r], 1);
        sc_signal_store(&own->taken[r], 1);
    }
}

void sc_wait_nudge(const struct sc_board *board)
{
    board->peers->progress(board->peers->handle);
    if (sc_signal_load(&board->memory->signals.abort))
        release_stream(board);
}

void sc_wait_for_gpu(struct sc_wait *wait)
{
    const uint64_t now = take_turn(wait);
    if (sc_signal_load(&wait->board->memory->signals.abort)) {
        release_stream(wait->board);
    } else if (now - wait->sampled > SAMPLE_NS) {
        const uint32_t missing = sample_missing(wait->board);
        /* The first sample may be left from an earlier call. */
        if (missing && wait->sampled != wait->began)
            mind_the_time(wait, now, missing);
        else
            wait->stalled = now;
        wait->sampled = now;
    }
}

/* For the event if there is one, and otherwise for the stream. */
static enum sc_status wait_until_ready(const struct sc_board *board, CUstream stream, CUevent event)
{
    for (struct sc_wait wait = {.board = board};; sc_wait_for_gpu(&wait)) {
        const CUresult result = event ? sc_cu.cuEventQuery(event) : sc_cu.cuStreamQuery(stream);
        if (result != CUDA_ERROR_NOT_READY)
            return sc_driver_check(result, event ? "cuEventQuery" : "cuStreamQuery");
    }
}

enum sc_status sc_wait_stream(const struct sc_board *board, CUstream stream)
{
    return wait_until_ready(board, stream, NULL);
}

enum sc_status sc_wait_event(const struct sc_board *board, CUevent event)
{
    return wait_until_ready(board, NULL, event);
}
