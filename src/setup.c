/* A team's GPU resources: how they are made, step by step, and released. */
#include "team.h"

#include "selftest.h"
#include "util.h"
#include "wait.h"

#include <inttypes.h>
#include <stdio.h>

static enum sc_status require_context(void)
{
    if (!sc_driver_present())
        return sc_driver_require();
    return sc_memory_context(NULL) ? SC_OK : SC_FAIL(SC_ERR_OTHER, "no CUDA context is current");
}

static enum sc_status create_streams(struct sc_team *team)
{
    SC_TRY(SC_CU(cuStreamCreate, &team->stream, CU_STREAM_NON_BLOCKING));
    SC_TRY(SC_CU(cuStreamCreate, &team->side_stream, CU_STREAM_NON_BLOCKING));
    SC_TRY(SC_CU(cuEventCreate, &team->fork, CU_EVENT_DISABLE_TIMING));
    return sc_order_init(&team->order);
}

static enum sc_status map_board(struct sc_team *team)
{
    CUdeviceptr signals = 0;
    SC_TRY(SC_CU(cuMemHostRegister, team->board.memory, sizeof(struct sc_signals),
                 CU_MEMHOSTREGISTER_DEVICEMAP));
    team->board_registered = true;
    SC_TRY(SC_CU(cuMemHostGetDevicePointer, &signals, team->board.memory, 0));
    team->shape.signals = signals;
    return SC_OK;
}

static enum sc_status set_up_locally(struct sc_team *team, struct sc_gpu *gpu)
{
    struct sc_context *context = NULL;
    SC_TRY(sc_driver_require());
    SC_TRY(sc_context_get(&context));
    team->context = context;
    SC_TRY(create_streams(team));
    SC_TRY(sc_gpu_describe(context->device, gpu));
    if (team->peers.size == 1 && !team->is_part)
        return SC_OK;
    SC_TRY(sc_context_load_kernels(context));
    gpu->threads = context->threads;
    gpu->teams = context->teams;
    gpu->multicast &= context->architecture >= 90;
    return map_board(team);
}

/* Fabric handles can be advertised and still refused. Descriptors need no daemon. */
static enum sc_status create_control(struct sc_team *team)
{
    const CUdevice device = team->context->device;
    const size_t bytes = team->geometry.control_bytes;
    if (team->means.fabric.fabric_handles &&
        sc_region_create(&team->control, &team->peers, device, SC_FABRIC_HANDLE, bytes) == SC_OK)
        return SC_OK;
    return sc_region_create(&team->control, &team->peers, device, SC_DESCRIPTOR_HANDLE, bytes);
}

static enum sc_status clear_control(const struct sc_team *team)
{
    const CUdeviceptr own = sc_region_of(&team->control, team->peers.rank);
    const uint64_t turn = 2 * (uint64_t)team->settings->first_epoch;
    SC_TRY(SC_CU(cuMemsetD8Async, own, 0, team->geometry.control_bytes, team->stream));
    SC_TRY(sc_memory_copy_rows(own + offsetof(struct sc_control, blocks),
                               sizeof(struct sc_block_state), sc_address(&turn), 0, sizeof turn,
                               turn ? team->geometry.blocks : 0, team->stream));
    return sc_wait_stream(&team->board, team->stream);
}

static void describe_shape(struct sc_team *team)
{
    team->shape.control = team->control.all.base;
    team->shape.control_stride = (uint32_t)team->geometry.control_bytes;
    team->oneshot_channels =
        (struct sc_channels){team->control.all.base + team->geometry.oneshot_offset,
                             (uint32_t)team->control.all.bytes, team->geometry.oneshot_channels};
    team->shape.lane_bytes = team->geometry.lane_bytes;
    team->shape.inbox_bytes = team->geometry.inbox_bytes;
    team->shape.shelf_bytes = team->geometry.shelf_bytes;
    team->shape.rank = (uint32_t)team->peers.rank;
    team->shape.ranks = (uint32_t)team->peers.size;
}

static void expect_multicast(struct sc_team *team)
{
    team->means.multicast = team->means.fabric.multicast && team->settings->multicast;
    snprintf(team->multicast_cause, sizeof team->multicast_cause, "%s",
             team->means.multicast ? ""
             : team->means.fabric.multicast
                 ? "SYMMCOLL_MULTICAST is no"
                 : "it needs one sm_90 or later GPU per rank, on NVSwitch");
}

static enum sc_status set_up_gpu(struct sc_team *team)
{
    const struct sc_peers *const peers = &team->peers;
    struct sc_gpu gpu = {0};
    SC_TRY(sc_peers_vote(peers, set_up_locally(team, &gpu)));
    SC_TRY(sc_gpus_gather(peers, team->context->device, &gpu, team->gpus));
    team->means.fabric = sc_fabric_classify(team->gpus, peers->size, peers->job_size);
    sc_team_apply_settings(team);
    expect_multicast(team);
    if (!team->board_registered)
        return SC_OK; /* one rank only copies */
    team->geometry = sc_geometry_make(&team->means.fabric, team->settings, team->is_part);
    team->means.narrow_bytes = UINT64_C(16) * SC_ONESHOT_WIDTH * team->geometry.oneshot_channels;
    SC_TRY(create_control(team));
    describe_shape(team);
    SC_TRY(sc_peers_vote(peers, clear_control(team)));
    return sc_selftest_peer_memory(team);
}

static void release_context_parts(struct sc_team *team)
{
    sc_repeats_release(&team->repeats);
    if (team->board_registered)
        sc_cu.cuMemHostUnregister(team->board.memory);
    sc_order_destroy(&team->order);
    if (team->fork)
        sc_cu.cuEventDestroy(team->fork);
    if (team->side_stream)
        sc_cu.cuStreamDestroy(team->side_stream);
    if (team->stream)
        sc_cu.cuStreamDestroy(team->stream);
}

/* A context that the program has destroyed took all with it but the VMM memory. */
static void release_gpu(struct sc_team *team, bool context_alive)
{
    sc_region_destroy(&team->scratch);
    sc_region_destroy(&team->control);
    if (context_alive)
        release_context_parts(team);
    team->context = NULL;
    team->shape = (struct sc_shape){0};
}

static void remember_cause(char cause[SC_MESSAGE_BYTES])
{
    snprintf(cause, SC_MESSAGE_BYTES, "%s", sc_message());
}

static void log_set_up(const struct sc_team *team)
{
    const struct sc_fabric *const fabric = &team->means.fabric;
    if (team->peers.rank == 0)
        sc_log(team->settings, SC_LOG_INFO,
               "set up %d ranks on %d GPUs (%s%s), with grids of up to %" PRIu32 " blocks",
               fabric->ranks, fabric->gpus, sc_fabric_names[fabric->class],
               fabric->time_sliced ? ", shared without MPS" : "", team->geometry.blocks);
}

void sc_team_set_up_gpu(struct sc_team *team)
{
    if (team->means.gpu != SC_UNTRIED)
        return;
    if (sc_peers_vote(&team->peers, require_context()) != SC_OK) {
        remember_cause(team->cause);
    } else if (set_up_gpu(team) != SC_OK) {
        remember_cause(team->cause);
        release_gpu(team, true);
        team->means = (struct sc_means){.gpu = SC_LOST, .scratch = SC_LOST};
        sc_team_warn(team, "using MPI, because GPU set-up failed", team->cause);
    } else {
        team->means.gpu = SC_READY;
        team->cause[0] = '\0';
        team->context->teams += team->peers.size > 1;
        log_set_up(team);
    }
}

static enum sc_status set_up_multicast(struct sc_team *team)
{
    SC_TRY(sc_region_add_multicast(&team->scratch, &team->peers));
    team->shape.scratch_multicast = team->scratch.multicast.base;
    return sc_selftest_multicast(team);
}

static enum sc_status clear_channels(const struct sc_team *team)
{
    const struct sc_geometry *const geometry = &team->geometry;
    SC_TRY(SC_CU(cuMemsetD8Async,
                 sc_region_of(&team->scratch, team->peers.rank) + geometry->twohop_offset, 0,
                 geometry->area_offset - geometry->twohop_offset, team->stream));
    return sc_wait_stream(&team->board, team->stream);
}

static enum sc_status create_scratch(struct sc_team *team)
{
    SC_TRY(sc_region_create(&team->scratch, &team->peers, team->context->device, team->control.type,
                            team->geometry.scratch_bytes));
    team->shape.scratch = team->scratch.all.base;
    team->shape.scratch_stride = team->scratch.all.bytes;
    team->twohop_channels =
        (struct sc_channels){team->scratch.all.base + team->geometry.twohop_offset,
                             (uint32_t)team->scratch.all.bytes, team->geometry.twohop_channels};
    return sc_peers_vote(&team->peers, clear_channels(team));
}

void sc_team_set_up_scratch(struct sc_team *team)
{
    if (team->means.gpu != SC_READY || team->means.scratch != SC_UNTRIED || !team->shape.control)
        return;
    if (create_scratch(team) != SC_OK) {
        remember_cause(team->cause);
        sc_region_destroy(&team->scratch);
        team->means.scratch = SC_LOST;
        team->means.multicast = false;
        sc_team_warn(team, "using MPI for large calls, because there is no scratch", team->cause);
        return;
    }
    team->means.scratch = SC_READY;
    if (team->means.multicast && set_up_multicast(team) != SC_OK) {
        remember_cause(team->multicast_cause);
        sc_region_drop_multicast(&team->scratch);
        team->means.multicast = false;
        sc_team_warn(team, "using peer memory, because multicast failed", team->multicast_cause);
    }
}

void sc_team_close(struct sc_team *team)
{
    struct sc_visit visit = {0};
    const bool alive = team->context && sc_context_enter(team->context, &visit) == SC_OK;
    if (alive) {
        sc_order_drain(&team->order, &team->board);
        sc_wait_stream(&team->board, team->stream);
    }
    sc_windows_release(team, alive);
    if (alive)
        team->context->teams -= team->peers.size > 1;
    release_gpu(team, alive);
    sc_context_leave(&visit);
    sc_board_close(&team->board);
}
