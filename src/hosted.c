#include "hosted.h"

#include "launch.h"
#include "util.h"
#include "view.h"
#include "wait.h"

static enum sc_status await_leaders(const struct sc_team *team)
{
    struct sc_wait wait = {.board = &team->board};
    for (int r = 0; r < team->peers.size; r++)
        while (team->means.fabric.leader[r] == r &&
               atomic_load_explicit(&team->board.memory->rank[r].finished, memory_order_acquire) <
                   team->board.calls)
            SC_TRY(sc_wait_for_ranks(&wait, 1U << r));
    return SC_OK;
}

/* The meeting before has made every buffer ready. When this returns, every part is complete. */
static enum sc_status run_parts(struct sc_team *team, const struct sc_call *call,
                                struct sc_hosted_args *args)
{
    /* One launch for all needs no parts. A small call is then a single block, which ends sooner. */
    const bool whole = call->collective == SC_ALLREDUCE && team->geometry.one_gpu;
    const struct sc_launch launch = {.kernel = SC_KERNEL_HOSTED,
                                     .one_hop = whole,
                                     .stream = team->stream,
                                     .blocks = true,
                                     .hosted = args};
    uint64_t grain = call->collective == SC_ALLREDUCE ? 0 : call->bytes;
    for (int r = 0; r < team->peers.size; r++) {
        grain |= args->in[r] | args->out[r];
        if (team->means.fabric.leader[r] == team->peers.rank && (r == 0 || !whole))
            args->parts[args->part_count++] = (uint8_t)r;
    }
    args->tidy = grain % SC_SECTOR == 0;
    if (args->part_count) {
        SC_TRY(sc_launch(team, call, &launch));
        atomic_store_explicit(&team->board.memory->rank[team->peers.rank].finished,
                              team->board.calls, memory_order_release);
    }
    return await_leaders(team);
}

enum sc_status sc_hosted_twoshot(struct sc_team *team, const struct sc_call *call,
                                 const struct sc_post posts[SC_MAX_RANKS])
{
    struct sc_hosted_args args = {0};
    for (int r = 0; r < team->peers.size; r++) {
        args.in[r] = sc_window_address(team, r, posts[r].in);
        args.out[r] = sc_window_address(team, r, posts[r].out);
    }
    return run_parts(team, call, &args);
}

static enum sc_status finish_step(struct sc_team *team)
{
    return sc_team_barrier(team, SC_FOR_STEP, sc_wait_stream(&team->board, team->stream));
}

/* `chunk` is the call cut down to the bytes from `offset` on. In scratch, its inputs come first. */
static enum sc_status stage_reduction(struct sc_team *team, const struct sc_call *chunk,
                                      uint64_t offset)
{
    const int parts = chunk->collective == SC_REDUCE_SCATTER ? team->peers.size : 1;
    const uint64_t result = parts > 1 ? sc_round_up((uint64_t)parts * chunk->bytes, 16) : 0;
    struct sc_hosted_args args = {0};
    for (int r = 0; r < team->peers.size; r++) {
        args.in[r] = sc_team_area(team, r);
        args.out[r] = args.in[r] + result;
    }
    SC_TRY(sc_memory_copy_rows(args.in[team->peers.rank], chunk->bytes, chunk->in.base + offset,
                               chunk->in.part_stride, chunk->bytes, (uint64_t)parts, team->stream));
    SC_TRY(finish_step(team));
    SC_TRY(run_parts(team, chunk, &args));
    return SC_CU(cuMemcpyAsync, chunk->out.base + offset, args.out[team->peers.rank], chunk->bytes,
                 team->stream);
}

static enum sc_status stage_gather(struct sc_team *team, const struct sc_call *chunk,
                                   uint64_t offset)
{
    SC_TRY(sc_span_copy(sc_span_flat(sc_team_area(team, team->peers.rank)),
                        sc_span_of(&chunk->in, 0, offset), chunk->bytes, team->stream));
    SC_TRY(finish_step(team));
    for (int r = 0; r < team->peers.size && chunk->out.base; r++)
        SC_TRY(sc_span_copy(sc_span_of(&chunk->out, r, offset), sc_span_flat(sc_team_area(team, r)),
                            chunk->bytes, team->stream));
    return finish_step(team);
}

enum sc_status sc_hosted_staged(struct sc_team *team, const struct sc_call *call)
{
    const bool reduces = sc_collective_reduces(call->collective);
    const uint64_t slots =
        call->collective == SC_REDUCE_SCATTER ? (uint64_t)team->peers.size + 1 : 1;
    const uint64_t most = sc_round_down(team->geometry.area_bytes / slots, SC_KIB);
    struct sc_call chunk = *call;
    for (uint64_t offset = 0; offset < call->bytes; offset += most) {
        chunk.bytes = sc_min(most, call->bytes - offset);
        SC_TRY(reduces ? stage_reduction(team, &chunk, offset)
                       : stage_gather(team, &chunk, offset));
    }
    return reduces ? sc_wait_stream(&team->board, team->stream) : SC_OK;
}
