#include "route.h"

#include "wait.h"

static unsigned traits_of(const struct sc_team *team, const struct sc_memory *memory)
{
    const bool foreign = team->context && memory->traits & SC_DEVICE && memory->device >= 0 &&
                         (memory->device != team->context->device ||
                          (memory->context && memory->context != team->context->handle));
    return memory->traits |
           (foreign || (team->context_is_gone && memory->traits & SC_DEVICE) ? SC_UNREACHABLE : 0);
}

unsigned sc_route_traits(const struct sc_team *team, const struct sc_call *call)
{
    return traits_of(team, &call->in_memory) | traits_of(team, &call->out_memory) |
           (call->irregular ? SC_IRREGULAR : 0) | (call->derived ? SC_DERIVED : 0);
}

/* Any use of the default stream would then invalidate the capture. */
static enum sc_status check_default_stream(void)
{
    CUstreamCaptureStatus state;
    if (sc_cu.cuStreamIsCapturing(CU_STREAM_LEGACY, &state) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return SC_FAIL(SC_ERR_OTHER, "a blocking call must wait for the default stream, which a "
                                     "capture has made unusable; use the _enqueue call");
    return SC_OK;
}

static enum sc_status drain_default_stream(const struct sc_team *team)
{
    SC_TRY(check_default_stream());
    return sc_wait_stream(&team->board, CU_STREAM_LEGACY);
}

/* The GPU waits for the default stream, not the host. A query that succeeds takes a microsecond,
 * for which ranks that share a GPU queue up. */
static enum sc_status follow_default_stream(struct sc_team *team)
{
    if (team->order.pending)
        SC_TRY(sc_order_begin(&team->order, team->stream, 0));
    SC_TRY(SC_CU(cuEventRecord, team->fork, CU_STREAM_LEGACY));
    return SC_CU(cuStreamWaitEvent, team->stream, team->fork, 0);
}

static enum sc_status drain_owner(const struct sc_team *team, const struct sc_memory *memory)
{
    struct sc_visit visit;
    if (!memory->context || (team->context && memory->context == team->context->handle))
        return SC_OK;
    SC_TRY(sc_context_enter_handle(memory->context, &visit));
    const enum sc_status status = drain_default_stream(team);
    sc_context_leave(&visit);
    return status;
}

enum sc_status sc_route_drain(struct sc_team *team, const struct sc_call *call)
{
    const unsigned traits = sc_route_traits(team, call);
    if (call->mode != SC_BLOCKING) {
        SC_TRY(sc_order_drain(&team->order, &team->board));
        return sc_memory_context(NULL) ? sc_wait_stream(&team->board, call->stream) : SC_OK;
    }
    /* The driver's copies to pageable memory are complete when they return. */
    if (!(traits & (SC_DEVICE | SC_PINNED)))
        return SC_OK;
    SC_TRY(sc_order_drain(&team->order, &team->board));
    SC_TRY(drain_owner(team, &call->in_memory));
    SC_TRY(drain_owner(team, &call->out_memory));
    return drain_default_stream(team);
}

static struct sc_post describe(const struct sc_team *team, const struct sc_call *call,
                               unsigned traits)
{
    const uint64_t all = sc_call_size(call, team->peers.size);
    const bool reduces = sc_collective_reduces(call->collective);
    struct sc_post post = {.bytes = call->bytes,
                           .purpose = call->mode == SC_BLOCKING ? SC_FOR_BLOCKING_CALL
                                                                : SC_FOR_STREAM_CALL,
                           .collective = (uint8_t)call->collective,
                           .type = (uint8_t)call->type,
                           .op = (uint8_t)call->op,
                           .root = (uint8_t)call->root,
                           .traits = (uint8_t)traits,
                           .interposed = call->interposed};
    if (traits & SC_DEVICE && sc_call_suits_windows(call)) {
        post.in = sc_window_find(team, call->in.base, reduces ? all : call->bytes);
        post.out = sc_window_find(team, call->out.base, reduces ? call->bytes : all);
    }
    return post;
}

static void add_facts(struct sc_facts *facts, const struct sc_post *post, int rank)
{
    const bool in = post->in.window != 0;
    const bool out = post->out.window != 0 || (post->collective == SC_GATHER && rank != post->root);
    facts->traits |= post->traits;
    facts->windows &= (in || !sc_collective_reduces(post->collective)) &&
                      (out || post->collective == SC_REDUCE_SCATTER);
    facts->all_windows &= in && out;
}

/* The choice if every rank's buffers were like this one's. True if it needs no more set-up. */
static bool guess(const struct sc_team *team, const struct sc_call *call,
                  const struct sc_post *post, struct sc_route *route)
{
    struct sc_facts facts = {0, true, true};
    if (team->means.gpu != SC_READY || sc_choose_obstacle(team->settings, call, team->peers.size))
        return false;
    add_facts(&facts, post, team->peers.rank);
    route->traits = facts.traits;
    route->choice = sc_choose(team->settings, &team->means, call, &facts);
    return route->choice.algorithm != SC_MPI &&
           (team->means.scratch == SC_READY || team->peers.size == 1 ||
            !sc_choice_needs_scratch(&route->choice));
}

bool sc_route_calls_for_set_up(const struct sc_call *call, unsigned traits)
{
    if (call->mode == SC_BLOCKING)
        return traits & SC_DEVICE && !(traits & (SC_HOST | SC_IRREGULAR));
    return traits & (SC_DEVICE | SC_PINNED);
}

static const char *why_no_gpu(const struct sc_team *team, unsigned traits)
{
    const char *const obstacle = sc_choose_memory_obstacle(traits);
    return team->means.gpu == SC_LOST || !obstacle ? team->cause : obstacle;
}

static enum sc_status read_facts(struct sc_team *team, struct sc_route *route,
                                 struct sc_facts *facts)
{
    SC_TRY(sc_team_read(team, route->posts));
    *facts = (struct sc_facts){0, true, true};
    for (int r = 0; r < team->peers.size; r++)
        add_facts(facts, &route->posts[r], r);
    route->traits = facts->traits;
    return SC_OK;
}

enum sc_status sc_route_refuse_set_up(unsigned traits)
{
    if (traits & SC_CAPTURING)
        return SC_FAIL(SC_ERR_OTHER, "call MPIX_Symm_comm_init before capturing a communicator's "
                                     "first GPU call");
    return SC_OK;
}

/* Which buffers the kernels reach is known only after set-up, so ranks then meet again. */
static enum sc_status set_up_gpu(struct sc_team *team, const struct sc_call *call,
                                 struct sc_route *route, struct sc_facts *facts)
{
    if (team->peers.size > 1)
        SC_TRY(sc_route_refuse_set_up(facts->traits));
    sc_team_set_up_gpu(team);
    if (call->mode != SC_BLOCKING)
        sc_team_set_up_scratch(team);
    route->own_traits |= sc_route_traits(team, call);
    const struct sc_post post = describe(team, call, route->own_traits);
    sc_board_post(&team->board, &post);
    return read_facts(team, route, facts);
}

static enum sc_status route_together(struct sc_team *team, const struct sc_call *call,
                                     struct sc_route *route)
{
    struct sc_facts facts;
    SC_TRY(read_facts(team, route, &facts));
    route->choice = (struct sc_choice){
        .algorithm = SC_MPI, .reason = sc_choose_obstacle(team->settings, call, team->peers.size)};
    if (route->choice.reason)
        return SC_OK;
    if (team->means.gpu == SC_UNTRIED && sc_route_calls_for_set_up(call, facts.traits))
        SC_TRY(set_up_gpu(team, call, route, &facts));
    if (team->means.gpu != SC_READY) {
        route->choice.reason = call->bytes ? why_no_gpu(team, facts.traits) : "there is no data";
        return SC_OK;
    }
    route->choice = sc_choose(team->settings, &team->means, call, &facts);
    if (team->means.scratch == SC_UNTRIED && sc_choice_needs_scratch(&route->choice)) {
        sc_team_set_up_scratch(team);
        route->choice = sc_choose(team->settings, &team->means, call, &facts);
    }
    return SC_OK;
}

enum sc_status sc_route_prepare(struct sc_team *team, const struct sc_call *call,
                                struct sc_route *route)
{
    route->capture = 0;
    route->own_traits = sc_route_traits(team, call);
    route->drained = false;
    if (call->mode == SC_BLOCKING)
        return SC_OK;
    if (team->context || sc_memory_context(NULL))
        SC_TRY(sc_stream_capture(call->stream, &route->capture));
    if (!route->capture)
        return SC_OK;
    route->own_traits |= SC_CAPTURING;
    if (route->own_traits & SC_NEEDS_PACKING)
        return SC_FAIL(SC_ERR_BUFFER, "a graph cannot capture pageable memory, another GPU's "
                                      "memory, or a datatype that is not regularly strided");
    return SC_OK;
}

static enum sc_status refuse(struct sc_team *team, const struct sc_call *call, enum sc_status own,
                             struct sc_route *route)
{
    sc_board_post(&team->board,
                  &(struct sc_post){.status = (uint8_t)own, .interposed = call->interposed});
    return sc_team_read(team, route->posts);
}

enum sc_status sc_route(struct sc_team *team, const struct sc_call *call, enum sc_status own,
                        struct sc_route *route)
{
    if (own == SC_OK)
        own = sc_route_prepare(team, call, route);
    if (own != SC_OK)
        return refuse(team, call, own, route);
    if (call->interposed && route->own_traits & SC_PAGEABLE && call->bytes != 0) {
        sc_board_go_to_mpi(&team->board);
        route->traits = route->own_traits;
        route->choice = (struct sc_choice){.algorithm = SC_MPI,
                                           .reason = sc_choose_memory_obstacle(SC_PAGEABLE)};
        return SC_OK;
    }
    const struct sc_post post = describe(team, call, route->own_traits);
    const bool ready = guess(team, call, &post, route);
    if (ready && call->mode != SC_BLOCKING) {
        sc_board_pass(&team->board);
        return sc_board_check(&team->board);
    }
    /* If another rank may launch for this one, the meeting must say that its input is ready. */
    const bool follows_default = call->mode == SC_BLOCKING && call->bytes != 0;
    route->drained = follows_default && (!ready || route->choice.hosted);
    if (follows_default)
        own = route->drained ? sc_route_drain(team, call) : check_default_stream();
    if (own != SC_OK)
        return refuse(team, call, own, route);
    sc_board_post(&team->board, &post);
    /* This hides in the time that the posts take to arrive. It does no harm if MPI is chosen. */
    if (follows_default && !route->drained && follow_default_stream(team) != SC_OK)
        sc_board_abort(&team->board);
    return route_together(team, call, route);
}
