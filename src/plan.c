#include "plan.h"

#include "reduction.h"
#include "util.h"

/* A multiple of a power of two, if every part starts at one. */
static uint64_t grain_of(const struct sc_args *args)
{
    const struct sc_view *const in = &args->in, *const out = &args->out;
    return in->row || out->row ? 1 : in->base | in->part_stride | out->base | out->part_stride;
}

/* Chooses among the ways of kernels/ragged.cuh. */
static void plan_access(const struct sc_geometry *geometry, uint64_t width, struct sc_args *args)
{
    const uint64_t grain = grain_of(args);
    /* The last part of an all-reduce is the shortest. */
    const uint64_t before = args->collective == SC_ALLREDUCE ? args->in.part_stride : 0;
    const uint64_t shortest = args->bytes - sc_min(args->bytes, (geometry->ranks - 1) * before);
    args->tidy = grain % 16 ? 0 : sc_round_down(shortest, 16 * width * SC_WARP);
    args->by_words = (grain | args->bytes) % 4 == 0;
}

/* Spreads the work evenly over the steps that it needs, and the channels over small blocks. */
static struct sc_grid plan_channels(const struct sc_geometry *geometry, uint64_t channels,
                                    uint64_t width, uint64_t most_threads, struct sc_args *args)
{
    const uint64_t most = sc_min(channels, geometry->blocks * most_threads);
    const uint64_t parcels = sc_div_up(args->slice, 16 * width * SC_WARP) * SC_WARP;
    plan_access(geometry, width, args);
    const uint64_t steps = sc_div_up(parcels, most);
    args->share = sc_min(sc_round_up(sc_div_up(parcels, steps), SC_WARP), most);
    const uint64_t least = sc_min(args->share, SC_TILE);
    const uint64_t threads =
        sc_min(sc_round_up(sc_max(sc_div_up(args->share, geometry->blocks), least), SC_WARP),
               most_threads);
    return (struct sc_grid){(uint32_t)sc_div_up(args->share, threads), (uint32_t)threads};
}

/* What a thread of twoshot loads for one tile: a trip to memory, or less if it has much to store.
 */
static uint64_t tile_vectors(uint64_t ranks, uint32_t collective)
{
    const uint64_t trip = SC_THREAD_BYTES / 16;
    if (collective == SC_GATHER)
        return trip;
    if (collective == SC_ALLGATHER)
        return sc_max(2 * trip / ranks, 1);
    return trip / (ranks == 2 ? 2 : 4);
}

/* Only where the GPU's own memory sets the pace: on a link, a block gains more from having its
 * warps out of step. */
static void plan_tiles(const struct sc_geometry *geometry, uint64_t blocks, struct sc_args *args)
{
    const uint64_t tile = geometry->threads * 16 * tile_vectors(geometry->ranks, args->collective);
    if (!geometry->shared || args->slice < 4 * blocks * tile)
        return;
    args->tile = (uint32_t)tile;
    args->tiles = (uint32_t)sc_div_up(args->slice, tile);
    args->pools = geometry->one_gpu && args->collective != SC_GATHER;
}

static struct sc_grid plan_pipeline(const struct sc_geometry *geometry, uint64_t slot,
                                    struct sc_args *args)
{
    const uint64_t least = sc_min(slot, (uint64_t)geometry->threads * 4);
    const uint64_t blocks = sc_min(geometry->blocks, sc_div_up(args->slice, least));
    args->tidy = (grain_of(args) | args->bytes) % 16 ? 0 : args->slice;
    args->steps = (uint32_t)sc_div_up(args->slice, blocks * slot);
    args->share = sc_round_up(sc_div_up(args->slice, blocks * args->steps), SC_LINE);
    plan_tiles(geometry, blocks, args);
    args->blocks = (uint32_t)blocks;
    return (struct sc_grid){(uint32_t)blocks, geometry->threads};
}

/* The root of a gather writes every byte, as fast as its SMs allow. On a GPU that ranks have cut
 * up, more blocks, which wait for nobody, copy its own part. To the others the call is then in
 * place. Half of the GPU, as with two ranks, is enough without them. */
static struct sc_grid add_helpers(const struct sc_geometry *geometry, struct sc_grid grid,
                                  struct sc_args *args)
{
    const uint64_t place = args->out.base + args->root * args->out.part_stride;
    if (!geometry->crowded || geometry->ranks == 2 || args->collective != SC_GATHER ||
        args->team.rank != args->root || args->in.row || args->out.row || place == args->in.base)
        return grid;
    args->own_part = args->in.base;
    args->in.base = place;
    grid.blocks *= 2;
    return grid;
}

static struct sc_grid plan_hosted(const struct sc_geometry *geometry, uint64_t parts,
                                  struct sc_args *args)
{
    const uint64_t vectors = sc_div_up(args->slice, 16);
    const uint64_t threads = sc_min(sc_round_up(vectors, SC_WARP), geometry->threads);
    const uint64_t blocks =
        sc_min(sc_div_up(vectors, threads), sc_max(geometry->hosted_blocks / parts, 1));
    plan_tiles(geometry, blocks, args);
    return (struct sc_grid){(uint32_t)(blocks * parts), (uint32_t)threads};
}

struct sc_grid sc_plan(const struct sc_geometry *geometry, enum sc_kernel kernel, bool one_hop,
                       uint32_t parts, struct sc_args *args)
{
    const enum sc_collective collective = (enum sc_collective)args->collective;
    const uint64_t ranks = geometry->ranks;
    const bool splits = collective == SC_ALLREDUCE && !one_hop;
    args->slice = splits ? sc_round_up(sc_div_up(args->bytes, ranks), SC_LINE) : args->bytes;
    if (splits)
        args->in.part_stride = args->out.part_stride = args->slice;
    switch (kernel) {
    case SC_KERNEL_ONESHOT:
        return plan_channels(geometry, geometry->oneshot_channels, SC_ONESHOT_WIDTH,
                             geometry->oneshot_threads, args);
    case SC_KERNEL_TWOHOP:
        return plan_channels(geometry, geometry->twohop_channels, SC_TWOHOP_WIDTH,
                             geometry->threads, args);
    case SC_KERNEL_STAGED:
        return add_helpers(geometry, plan_pipeline(geometry, geometry->slots[collective], args),
                           args);
    case SC_KERNEL_MULTIMEM:
        return plan_pipeline(geometry, geometry->shelf_bytes / ranks, args);
    case SC_KERNEL_CONVERT:
        return (struct sc_grid){geometry->hosted_blocks, geometry->threads};
    default:
        return plan_hosted(geometry, parts, args);
    }
}
