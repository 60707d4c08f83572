#include "run.h"

#include "captured.h"
#include "dma.h"
#include "hosted.h"
#include "launch.h"
#include "wait.h"

static enum sc_status start(struct sc_team *team, const struct sc_call *call,
                            const struct sc_route *route, CUstream stream, bool blocks)
{
    const enum sc_algorithm algorithm = route->choice.algorithm;
    if (algorithm == SC_COPY)
        return sc_dma_run(team, call, stream);
    const struct sc_launch launch = {.kernel = route->choice.twohop       ? SC_KERNEL_TWOHOP
                                               : algorithm == SC_ONESHOT  ? SC_KERNEL_ONESHOT
                                               : algorithm == SC_MULTIMEM ? SC_KERNEL_MULTIMEM
                                                                          : SC_KERNEL_STAGED,
                                     .one_hop = algorithm == SC_ONESHOT,
                                     .stream = stream,
                                     .offers = route->choice.offers,
                                     .blocks = blocks};
    if (route->capture && launch.offers && sc_call_suits_windows(call))
        sc_captured_note(team, call);
    return sc_launch(team, call, &launch);
}

static enum sc_status run_blocking(struct sc_team *team, const struct sc_call *call,
                                   const struct sc_route *route)
{
    if (route->choice.hosted)
        return route->choice.algorithm == SC_TWOSHOT ? sc_hosted_twoshot(team, call, route->posts)
                                                     : sc_hosted_staged(team, call);
    if (route->choice.algorithm == SC_COPY) {
        SC_TRY(start(team, call, route, team->stream, false));
        SC_TRY(sc_wait_stream(&team->board, team->stream));
        return sc_board_check(&team->board);
    }
    SC_TRY(start(team, call, route, team->stream, true));
    team->order.pending = false; /* the kernel came after all of that */
    return SC_OK;
}

enum sc_status sc_run_begin(struct sc_team *team, const struct sc_call *call,
                            const struct sc_route *route, CUstream *stream)
{
    *stream = call->mode == SC_ENQUEUED     ? call->stream
              : call->mode == SC_OVERLAPPED ? team->side_stream
                                            : team->stream;
    if (team->means.fabric.time_sliced && !team->said_slow) {
        team->said_slow = true;
        sc_team_warn(team, "stream calls will take milliseconds", "ranks share a GPU without MPS");
    }
    if (call->mode == SC_OVERLAPPED) {
        SC_TRY(SC_CU(cuEventRecord, team->fork, call->stream));
        SC_TRY(SC_CU(cuStreamWaitEvent, *stream, team->fork, 0));
    }
    return sc_order_begin(&team->order, *stream, route->capture);
}

enum sc_status sc_run_part(struct sc_team *team, const struct sc_call *part, CUstream stream)
{
    const struct sc_facts facts = {0};
    struct sc_route route;
    route.capture = 0;
    route.choice = sc_choose(team->settings, &team->means, part, &facts);
    return start(team, part, &route, stream, false);
}

static enum sc_status run_in_stream(struct sc_team *team, const struct sc_call *call,
                                    const struct sc_route *route)
{
    CUstream stream = NULL;
    SC_TRY(sc_run_begin(team, call, route, &stream));
    SC_TRY(start(team, call, route, stream, false));
    return sc_order_end(&team->order, stream, route->capture);
}

enum sc_status sc_run(struct sc_team *team, const struct sc_call *call,
                      const struct sc_route *route)
{
    const enum sc_status status = call->mode == SC_BLOCKING ? run_blocking(team, call, route)
                                                            : run_in_stream(team, call, route);
    if (status != SC_OK)
        sc_board_abort(&team->board); /* the peers count on this rank */
    return status;
}
