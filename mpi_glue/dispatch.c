#include "dispatch.h"

#include "config.h"
#include "fallback.h"
#include "groups.h"
#include "hierarchical.h"
#include "library.h"
#include "plain.h"
#include "report.h"
#include "run.h"
#include "staging.h"
#include "work.h"

#ifdef HAVE_NVTX3_NVTOOLSEXT_H
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) ((void)(name))
#define nvtxRangePop() ((void)0)
#endif

static enum sc_status run_on_gpu(struct sc_comm *comm, const struct sc_call *call,
                                 const struct sc_route *route)
{
    return route->choice.algorithm == SC_HIERARCHICAL ? sc_hierarchical_run(comm, call, route)
                                                      : sc_run(&comm->team, call, route);
}

/* The peers have chosen the GPU without asking, so this rank joins them from pinned memory. */
static enum sc_status run_packed(struct sc_comm *comm, const struct sc_description *description,
                                 const struct sc_route *route)
{
    struct sc_call packed;
    enum sc_status status = sc_staging_pack(comm, description, &packed);
    if (status != SC_OK)
        sc_board_abort(&comm->team.board);
    if (status == SC_OK)
        status = run_on_gpu(comm, &packed, route);
    if (status == SC_OK)
        status = sc_staging_unpack(comm, description);
    sc_staging_trim(comm);
    return status;
}

static enum sc_status run_by_mpi(struct sc_comm *comm, const struct sc_request *request,
                                 const struct sc_description *description,
                                 const struct sc_route *route)
{
    if ((route->traits | route->own_traits) & SC_CAPTURING)
        return SC_FAIL(SC_ERR_OTHER, "a graph cannot capture a call that goes to MPI: %s",
                       route->choice.reason);
    if (!route->drained)
        SC_TRY(sc_route_drain(&comm->team, &description->call));
    return sc_fallback(comm, request, description, route->traits);
}

static enum sc_status run(struct sc_comm *comm, const struct sc_request *request,
                          const struct sc_description *description, const struct sc_route *route)
{
    const struct sc_call *const call = &description->call;
    sc_report_call(comm, call->collective, sc_call_size(call, comm->size), route->choice);
    if (call->bytes == 0 && !comm->inter)
        return SC_OK;
    if (route->choice.algorithm == SC_MPI)
        return run_by_mpi(comm, request, description, route);
    if (route->own_traits & SC_NEEDS_PACKING)
        return run_packed(comm, description, route);
    SC_TRY(run_on_gpu(comm, call, route));
    if (call->mode == SC_OVERLAPPED && !route->blocks)
        return sc_work_create(comm, route->capture != 0, request->work);
    return SC_OK;
}

static enum sc_status enter(struct sc_comm *comm, const struct sc_description *d,
                            struct sc_visit *visit)
{
    const bool by_input = d->in.memory.traits & (SC_DEVICE | SC_PINNED);
    const struct sc_memory *const memory = by_input ? &d->in.memory : &d->out.memory;
    if (d->call.mode == SC_BLOCKING && !(memory->traits & (SC_DEVICE | SC_PINNED)))
        return SC_OK;
    const enum sc_status status = sc_team_enter(&comm->team, memory->traits ? memory : NULL, visit);
    if (status == SC_OK || d->call.mode != SC_BLOCKING || !comm->team.context)
        return status;
    comm->team.context_is_gone = true;
    comm->team.order.pending = false;
    return sc_context_enter_handle(sc_memory_context(memory), visit);
}

/* `as_is` is set where an interposed call is not ours to serve or to refuse. */
static enum sc_status serve(struct sc_comm *comm, const struct sc_request *request, bool *as_is)
{
    struct sc_description description;
    struct sc_route route;
    struct sc_visit visit = {0};
    enum sc_status status = sc_request_describe(comm, request, &description);
    if (description.valid) {
        const enum sc_status entered = enter(comm, &description, &visit);
        status = entered == SC_OK ? status : entered;
    }
    route.blocks = false;
    status = comm->one_group ? sc_route(&comm->team, &description.call, status, &route)
                             : sc_groups_route(comm, &description.call, status, &route);
    if (status == SC_OK) {
        status = run(comm, request, &description, &route);
    } else if (request->interposed && status < SC_ERR_NO_MEMORY) {
        /* MPI may well accept what our checks do not, and the program may rely on that. */
        *as_is = !description.valid;
        if (description.valid) {
            sc_report_call(comm, request->collective, sc_call_size(&description.call, comm->size),
                           (struct sc_choice){.algorithm = SC_MPI,
                                              .reason = "the arguments break MPI's rules"});
            status = sc_fallback(comm, request, &description, 0);
        }
    }
    sc_context_leave(&visit);
    return status;
}

/* Most of a program's own calls are on host memory. This ends them as serve would, but sooner. */
static bool pass_host_call(struct sc_comm *comm, const struct sc_request *request)
{
    if (!request->interposed || !comm->one_group || comm->settings.deterministic)
        return false;
    const uint64_t size = sc_request_host_size(comm, request);
    if (size == 0)
        return false;
    sc_board_go_to_mpi(&comm->team.board);
    sc_report_call(
        comm, request->collective, size,
        (struct sc_choice){.algorithm = SC_MPI, .reason = sc_choose_memory_obstacle(SC_HOST)});
    return true;
}

/* With one rank there is nothing to gain, and programs probe for a CUDA-aware MPI that way. */
static bool worth_interposing(MPI_Comm user)
{
    int size = 0, inter = 0;
    return user != MPI_COMM_NULL && sc_library_start() == SC_OK &&
           PMPI_Comm_size(user, &size) == MPI_SUCCESS &&
           (size > 1 || (PMPI_Comm_test_inter(user, &inter) == MPI_SUCCESS && inter));
}

int MPIX_Symm_internal_dispatch(const struct sc_request *request)
{
    struct sc_comm *comm = NULL;
    const bool ours =
        !request->interposed || (!request->finalizing && worth_interposing(request->comm));
    bool as_is = !ours;
    enum sc_status status = SC_OK;
    if (request->work)
        *request->work = MPIX_SYMM_WORK_NULL;
    if (ours) {
        nvtxRangePushA(sc_collective_names[request->collective]);
        status = sc_comm_get(request->comm, MPI_INFO_NULL, &comm);
        as_is = status == SC_OK && pass_host_call(comm, request);
        if (status == SC_OK && !as_is)
            status = serve(comm, request, &as_is);
    }
    const int code = as_is ? sc_plain_call(request) : sc_error_return(request->comm, status);
    if (ours)
        nvtxRangePop();
    return code;
}
