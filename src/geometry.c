#include "geometry.h"

#include "util.h"

enum { BLOCKS_PER_SM = 2 }; /* what the kernels' launch bounds guarantee */

/* Blocks that wait for each other must all be on their GPUs at once, also when several
 * communicators run together. A rank with its own GPU takes an eighth of it, and leaves the rest to
 * the application. On a shared GPU the first communicator takes half, the next a quarter, and so on
 * down to a sixteenth. */
static uint64_t waiting_blocks(const struct sc_fabric *fabric, const struct sc_settings *settings)
{
    const uint64_t room = (uint64_t)fabric->multiprocessors * BLOCKS_PER_SM;
    const uint64_t own_room = fabric->time_sliced ? room : room / (uint64_t)fabric->tenants;
    if (settings->max_blocks)
        return sc_min((uint64_t)settings->max_blocks, own_room);
    if (fabric->sharers > 1)
        return own_room >> (1 + sc_min((uint64_t)fabric->teams, 3));
    return sc_min(room / 8, fabric->class == SC_FULL_NVLINK ? 32 : 8);
}

/* As many channels as fit, and as the grid has threads. */
static uint64_t channels_within(uint64_t bytes, uint64_t ranks, uint64_t width, uint64_t threads,
                                uint64_t *used)
{
    const uint64_t each = 4 + 2 * (ranks - 1) * (16 * width + 1);
    const uint64_t count = sc_max(
        sc_min(sc_round_down(bytes / each, SC_TILE), sc_round_up(threads, SC_TILE)), SC_TILE);
    *used = count * each;
    return count;
}

/* A block's share of some bytes. Warps copy it faster in whole KiB. */
static uint64_t slot_within(const struct sc_geometry *geometry, uint64_t bytes)
{
    const uint64_t most = sc_max(bytes / geometry->blocks, SC_LINE);
    return sc_round_down(most, most < 4 * SC_KIB ? SC_LINE : SC_KIB);
}

/* Where ranks run on one GPU at once. All-reduce and all-gather also write whole outputs through
 * L2, and the other two are fastest if a block moves its slot in whole trips to memory. */
static void fit_crowded_slots(struct sc_geometry *geometry, uint64_t percent)
{
    uint32_t *const slots = geometry->slots;
    const uint64_t busy = slot_within(geometry, (geometry->ranks == 2 ? 18 : 25) * percent);
    const uint64_t reducing = (uint64_t)geometry->threads * SC_THREAD_BYTES / 2;
    const uint64_t taking = sc_max(geometry->threads - SC_WARP, SC_WARP) * SC_THREAD_BYTES;
    slots[SC_ALLREDUCE] = slots[SC_ALLGATHER] = (uint32_t)sc_min(slots[SC_ALLREDUCE], busy);
    if (slots[SC_REDUCE_SCATTER] > reducing)
        slots[SC_REDUCE_SCATTER] = (uint32_t)sc_round_down(slots[SC_REDUCE_SCATTER], reducing);
    slots[SC_GATHER] = (uint32_t)sc_min(slots[SC_GATHER], taking);
}

/* An inbox has a slot for each rank. So has a shelf for multimem, and where each barrier costs a
 * turn of the time slicer. Otherwise what passes through should stay in L2; the percentages of it
 * are the fastest for ranks that share an H100. */
static void cut_lanes(struct sc_geometry *geometry, const struct sc_fabric *fabric)
{
    const uint64_t ranks = geometry->ranks;
    const uint64_t shelf_slots = fabric->multicast || fabric->time_sliced ? ranks
                                 : geometry->crowded                      ? 2
                                                                          : 1;
    const uint64_t room = geometry->scratch_bytes / 8 * (fabric->time_sliced ? 4 : 5) /
                          (SC_INBOXES * ranks + SC_SHELVES * shelf_slots);
    const uint64_t percent = (uint64_t)fabric->l2_bytes / 100 / (uint64_t)fabric->sharers / ranks;
    const uint64_t cached = (geometry->crowded ? 50 : 33) * percent;
    const uint64_t slot = slot_within(geometry, fabric->time_sliced ? room : sc_min(room, cached));
    geometry->inbox_bytes = (uint32_t)(ranks * slot);
    geometry->shelf_bytes = (uint32_t)(shelf_slots * slot);
    geometry->lane_bytes = SC_INBOXES * geometry->inbox_bytes + SC_SHELVES * geometry->shelf_bytes;
    geometry->slots[SC_ALLREDUCE] = geometry->slots[SC_REDUCE_SCATTER] = (uint32_t)slot;
    geometry->slots[SC_ALLGATHER] = geometry->slots[SC_GATHER] = geometry->shelf_bytes;
    if (geometry->crowded)
        fit_crowded_slots(geometry, percent);
}

static void cut_scratch(struct sc_geometry *geometry, const struct sc_fabric *fabric)
{
    const uint64_t ranks = geometry->ranks,
                   threads = (uint64_t)geometry->blocks * geometry->threads;
    uint64_t used = 0;
    cut_lanes(geometry, fabric);
    geometry->twohop_offset = (uint64_t)geometry->blocks * geometry->lane_bytes;
    geometry->twohop_channels = (uint32_t)channels_within(geometry->scratch_bytes / 8, ranks,
                                                          SC_TWOHOP_WIDTH, threads, &used);
    geometry->area_offset = geometry->twohop_offset + used;
    geometry->area_bytes = geometry->scratch_bytes - geometry->area_offset;
}

struct sc_geometry sc_geometry_make(const struct sc_fabric *fabric,
                                    const struct sc_settings *settings, bool with_reserve)
{
    const uint64_t granule = fabric->granularity;
    const uint64_t budget = sc_max(sc_round_down((uint64_t)settings->scratch_bytes, granule),
                                   (2 + with_reserve) * granule);
    const uint64_t control = sc_round_up(budget >= 8 * SC_MIB ? 4 * SC_MIB : 2 * SC_MIB, granule);
    const uint64_t reserve = with_reserve ? sc_round_down((budget - control) / 2, granule) : 0;
    const uint64_t blocks = sc_max(1, sc_min(waiting_blocks(fabric, settings), SC_MAX_BLOCKS));
    uint64_t used = 0;
    struct sc_geometry geometry = {
        .ranks = (uint32_t)fabric->ranks,
        .shared = fabric->sharers > 1,
        .one_gpu = fabric->sharers == fabric->ranks,
        .crowded = fabric->sharers > 1 && !fabric->time_sliced,
        .threads = (uint32_t)sc_min((uint64_t)fabric->threads, SC_MAX_THREADS),
        .oneshot_threads = (uint32_t)sc_min((uint64_t)fabric->threads, SC_ONESHOT_THREADS),
        .blocks = (uint32_t)blocks,
        .hosted_blocks = fabric->sharers > 1 ? (uint32_t)fabric->multiprocessors * BLOCKS_PER_SM
                                             : (uint32_t)blocks,
        .control_bytes = control,
        .scratch_bytes = budget - control - reserve,
        .reserve_bytes = reserve,
        .oneshot_offset = sc_round_up(sizeof(struct sc_control), SC_LINE)};
    geometry.oneshot_channels =
        (uint32_t)channels_within(control - geometry.oneshot_offset, geometry.ranks,
                                  SC_ONESHOT_WIDTH, blocks * geometry.oneshot_threads, &used);
    cut_scratch(&geometry, fabric);
    return geometry;
}
