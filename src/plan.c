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
                                    uint64_t width, struct sc_args *args)
{
    const uint64_t most = sc_min(channels, (uint64_t)geometry->blocks * geometry->threads);
    const uint64_t parcels = sc_div_up(args->slice, 16 * width * SC_WARP) * SC_WARP;
    plan_access(geometry, width, args);
    const uint64_t steps = sc_div_up(parcels, most);
    args->share = sc_min(sc_round_up(sc_div_up(parcels, steps), SC_WARP), most);
    const uint64_t least = sc_min(args->share, SC_TILE);
    const uint64_t threads =
        sc_min(sc_round_up(sc_max(sc_div_up(args->share, geometry->blocks), least), SC_WARP),
               geometry->threads);
    return (struct sc_grid){(uint32_t)sc_div_up(args->share, threads), (uint32_t)threads};
}

/* Only where the GPU's own memory sets the pace: on a link, a block gains more from having its
 * warps out of step. A tile is two trips of a reduction, or one of a gather. */
static void plan_tiles(const struct sc_geometry *geometry, uint64_t blocks, struct sc_args *args)
{
    const bool reduces = sc_collective_reduces((enum sc_collective)args->collective);
    const uint64_t tile = (uint64_t)geometry->threads * (reduces ? 64 : 128);
    const bool aligned = (args->in.base | args->out.base | args->slice) % 32 == 0;
    if (geometry->shared && aligned && args->slice >= 4 * blocks * tile)
        args->tile = (uint32_t)tile;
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
 * place. */
static struct sc_grid add_helpers(const struct sc_geometry *geometry, struct sc_grid grid,
                                  struct sc_args *args)
{
    const uint64_t place = args->out.base + args->root * args->out.part_stride;
    if (!geometry->crowded || args->collective != SC_GATHER || args->team.rank != args->root ||
        args->in.row || args->out.row || place % 16 || place == args->in.base)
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

static uint64_t staged_slot(const struct sc_geometry *geometry, enum sc_collective collective)
{
    if (geometry->crowded && (collective == SC_ALLREDUCE || collective == SC_ALLGATHER))
        return geometry->busy_slot;
    if (geometry->crowded && collective == SC_GATHER)
        return UINT64_C(2) * geometry->busy_slot;
    return sc_collective_reduces(collective) ? geometry->inbox_bytes / geometry->ranks
                                             : geometry->shelf_bytes;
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
        return plan_channels(geometry, geometry->oneshot_channels, SC_ONESHOT_WIDTH, args);
    case SC_KERNEL_TWOHOP:
        return plan_channels(geometry, geometry->twohop_channels, SC_TWOHOP_WIDTH, args);
    case SC_KERNEL_STAGED:
        return add_helpers(geometry,
                           plan_pipeline(geometry, staged_slot(geometry, collective), args), args);
    case SC_KERNEL_MULTIMEM:
        return plan_pipeline(geometry, geometry->shelf_bytes / ranks, args);
    case SC_KERNEL_CONVERT:
        return (struct sc_grid){geometry->hosted_blocks, geometry->threads};
    default:
        return plan_hosted(geometry, parts, args);
    }
}
