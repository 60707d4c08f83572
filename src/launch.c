#include "launch.h"

#include "util.h"
#include "wait.h"

#include <string.h>

static void describe(const struct sc_team *team, const struct sc_call *call,
                     const struct sc_launch *launch, struct sc_kernel_call *kernel)
{
    const struct sc_reduction reduction = sc_reduction_find(call->type, call->op, team->peers.size);
    struct sc_args *const args = &kernel->args.call;
    memset(kernel, 0, sizeof *kernel);
    if (launch->hosted)
        kernel->args = *launch->hosted;
    args->team = team->shape;
    args->channels =
        launch->kernel == SC_KERNEL_ONESHOT ? team->oneshot_channels : team->twohop_channels;
    args->in = call->in;
    args->out = call->out;
    args->bytes = call->bytes;
    args->operand = reduction.operand;
    args->collective = call->collective;
    args->root = (uint32_t)call->root;
    args->offers = launch->offers;
    args->use_windows = launch->offers && sc_call_suits_windows(call);
    args->announces = launch->blocks;
    kernel->function = team->context->functions[launch->kernel][reduction.reducer];
    kernel->grid =
        sc_plan(&team->geometry, launch->kernel, launch->one_hop, kernel->args.part_count, args);
}

static enum sc_status start(const struct sc_team *team, struct sc_kernel_call *kernel,
                            CUstream stream)
{
    /* In the remote domain, our fences and the application's do not wait for each other's writes.
     * Every kernel has an await_stream, so it may start before its predecessor has drained. */
    CUlaunchAttribute attributes[] = {{.id = CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN,
                                       .value.memSyncDomain = CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE},
                                      {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                       .value.programmaticStreamSerializationAllowed = 1}};
    const CUlaunchConfig config = {.gridDimX = kernel->grid.blocks,
                                   .gridDimY = 1,
                                   .gridDimZ = 1,
                                   .blockDimX = kernel->grid.threads,
                                   .blockDimY = 1,
                                   .blockDimZ = 1,
                                   .hStream = stream,
                                   .attrs = attributes,
                                   .numAttrs =
                                       team->context->launches_early ? SC_COUNT_OF(attributes) : 0};
    void *parameters[] = {&kernel->args};
    return SC_CU(cuLaunchKernelEx, &config, kernel->function, parameters, NULL);
}

/* A kernel that faults or gives up stores nothing, so a long wait also watches the stream. */
static enum sc_status await_done(const struct sc_team *team, CUstream stream)
{
    enum { QUERY_NS = 1000000 };
    uint64_t *const done = &team->board.memory->signals.rank[team->peers.rank].done;
    struct sc_wait wait = {.board = &team->board};
    for (uint64_t queries = 0; !__atomic_load_n(done, __ATOMIC_ACQUIRE);) {
        sc_wait_for_gpu(&wait);
        if (!wait.is_long || (sc_clock_ns() - wait.began) / QUERY_NS == queries)
            continue;
        queries++;
        const CUresult result = sc_cu.cuStreamQuery(stream);
        if (result != CUDA_ERROR_NOT_READY && !__atomic_load_n(done, __ATOMIC_ACQUIRE)) {
            SC_TRY(sc_driver_check(result, "a kernel"));
            SC_TRY(sc_board_check(&team->board));
            return SC_FAIL(SC_ERR_OTHER,
                           "a kernel ended, but its completion did not reach the host");
        }
    }
    __atomic_store_n(done, 0, __ATOMIC_RELEASE);
    return SC_OK;
}

static enum sc_status run(struct sc_team *team, struct sc_kernel_call *kernel, CUstream stream)
{
    CUgraphExec graph = sc_repeats_find(&team->repeats, kernel);
    SC_TRY(graph ? SC_CU(cuGraphLaunch, graph, stream) : start(team, kernel, stream));
    return await_done(team, stream);
}

enum sc_status sc_launch(struct sc_team *team, const struct sc_call *call,
                         const struct sc_launch *launch)
{
    struct sc_kernel_call kernel;
    describe(team, call, launch, &kernel);
    const enum sc_status status =
        launch->blocks ? run(team, &kernel, launch->stream) : start(team, &kernel, launch->stream);
    /* During set-up a vote follows instead. */
    if (status != SC_OK && team->means.gpu == SC_READY)
        sc_board_abort(&team->board);
    return status;
}

enum sc_status sc_launch_convert(struct sc_team *team, enum sc_type type, bool widen, uint64_t to,
                                 uint64_t from, uint64_t count, CUstream stream)
{
    const struct sc_call call = {.type = type,
                                 .op = SC_SUM,
                                 .bytes = count * sc_type_bytes(type),
                                 .in = {.base = from, .pitch = widen ? 2 : 4},
                                 .out = {.base = to, .pitch = widen ? 4 : 2}};
    return sc_launch(team, &call,
                     &(struct sc_launch){.kernel = SC_KERNEL_CONVERT, .stream = stream});
}
