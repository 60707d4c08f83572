/* The choice of an algorithm, and the geometry, on machines of real size. */
#include "unit.h"

#include "choose.h"
#include "plan.h"

static struct sc_fabric h100s(enum sc_fabric_class class, int ranks)
{
    const int sharers = class == SC_ONE_GPU ? ranks : 1;
    return (struct sc_fabric){.class = class,
                              .ranks = ranks,
                              .sharers = sharers,
                              .tenants = sharers,
                              .capability = 90,
                              .multiprocessors = 132,
                              .l2_bytes = 50 << 20,
                              .threads = SC_ONESHOT_THREADS,
                              .granularity = 2 * SC_MIB};
}

static struct sc_choice choice_for(struct sc_means means, enum sc_mode mode, uint64_t bytes,
                                   bool windows)
{
    struct sc_settings settings;
    sc_settings_default(&settings);
    sc_crossovers_find(&settings.tuning, &means.fabric, means.crossovers);
    return sc_choose(&settings, &means,
                     &(struct sc_call){.mode = mode, .type = SC_F32, .op = SC_SUM, .bytes = bytes},
                     &(struct sc_facts){SC_DEVICE, windows, windows});
}

START_TEST(defaults)
{
    struct sc_means means = {
        .gpu = SC_READY, .scratch = SC_READY, .fabric = h100s(SC_FULL_NVLINK, 4)};
    ck_assert_int_eq(choice_for(means, SC_ENQUEUED, 64 * SC_KIB, true).algorithm, SC_ONESHOT);
    ck_assert_int_eq(choice_for(means, SC_ENQUEUED, 64 * SC_MIB, false).algorithm, SC_STAGED);
    ck_assert(choice_for(means, SC_BLOCKING, 64 * SC_MIB, true).hosted);
    means.multicast = true;
    ck_assert_int_eq(choice_for(means, SC_ENQUEUED, 64 * SC_MIB, false).algorithm, SC_MULTIMEM);
    means.fabric.capability = 100;
    ck_assert_int_eq(choice_for(means, SC_ENQUEUED, 64 * SC_MIB, true).algorithm, SC_TWOSHOT);
    means.fabric.class = SC_PARTIAL_NVLINK;
    ck_assert_int_eq(choice_for(means, SC_ENQUEUED, 64 * SC_KIB, true).algorithm, SC_STAGED);
    means.scratch = SC_LOST;
    ck_assert_int_eq(choice_for(means, SC_ENQUEUED, 64 * SC_MIB, true).algorithm, SC_MPI);
    ck_assert_int_eq(choice_for(means, SC_ENQUEUED, 8, true).algorithm, SC_ONESHOT);
}
END_TEST

static enum sc_algorithm kernel_name(enum sc_algorithm algorithm)
{
    return algorithm == SC_TWOSHOT ? SC_STAGED : algorithm;
}

/* A stream call meets nobody, so a rank's own buffers must not change what it launches. */
START_TEST(stream_calls_ignore_local_facts)
{
    for (int round = 0; round < 100000; round++) {
        struct sc_means means = {.gpu = SC_READY,
                                 .scratch = draw(8) ? SC_READY : SC_LOST,
                                 .multicast = draw(2),
                                 .fabric = h100s((enum sc_fabric_class)draw(SC_FABRIC_CLASSES),
                                                 1 + (int)draw(SC_MAX_RANKS))};
        struct sc_call call = {.mode = draw(2) ? SC_ENQUEUED : SC_OVERLAPPED,
                               .collective = (enum sc_collective)draw(SC_COLLECTIVES),
                               .type = SC_F32,
                               .bytes = draw(UINT64_C(2) << draw(30))};
        struct sc_settings settings;
        sc_settings_default(&settings);
        settings.algorithm = (int64_t)draw(SC_MPI);
        means.fabric.time_sliced = means.fabric.sharers > 1 && draw(2);
        sc_crossovers_find(&settings.tuning, &means.fabric, means.crossovers);
        call.op = sc_collective_reduces(call.collective) ? SC_SUM : SC_NO_OP;
        const struct sc_choice a =
            sc_choose(&settings, &means, &call, &(struct sc_facts){SC_DEVICE, true, true});
        const struct sc_choice b = sc_choose(&settings, &means, &call,
                                             &(struct sc_facts){(unsigned)draw(64), false, false});
        if (kernel_name(a.algorithm) != kernel_name(b.algorithm) || a.twohop != b.twohop ||
            a.offers != b.offers || a.hosted || b.hosted)
            ck_abort_msg("%s and %s", a.reason, b.reason);
    }
}
END_TEST

static uint64_t channel_bytes(uint64_t count, uint64_t ranks, uint64_t width)
{
    return count * (4 + 2 * (ranks - 1) * (16 * width + 1));
}

static bool plan_is_sound(const struct sc_geometry *g, enum sc_kernel kernel, struct sc_args args)
{
    const struct sc_grid grid = sc_plan(g, kernel, kernel == SC_KERNEL_ONESHOT, 1, &args);
    const bool reduces = sc_collective_reduces((enum sc_collective)args.collective);
    if (grid.blocks < 1 || (args.own_part ? args.blocks : grid.blocks) > g->blocks ||
        grid.threads > (kernel == SC_KERNEL_ONESHOT ? SC_ONESHOT_THREADS : SC_MAX_THREADS) ||
        args.slice * (args.in.part_stride ? g->ranks : 1) < args.bytes)
        return false;
    if (kernel == SC_KERNEL_ONESHOT || kernel == SC_KERNEL_TWOHOP)
        return args.share % 32 == 0 && args.share <= (uint64_t)grid.blocks * grid.threads &&
               args.share <=
                   (kernel == SC_KERNEL_ONESHOT ? g->oneshot_channels : g->twohop_channels);
    if (args.tile ? args.tile % SC_SECTOR || args.tiles != sc_div_up(args.slice, args.tile) ||
                        !g->shared || (args.pools && !g->one_gpu)
                  : args.pools)
        return false;
    return (!reduces || args.share * g->ranks <= g->inbox_bytes) &&
           args.share * (kernel == SC_KERNEL_MULTIMEM ? g->ranks : 1) <= g->shelf_bytes &&
           args.share * args.steps * grid.blocks >= args.slice;
}

START_TEST(everything_fits)
{
    for (int round = 0; round < 50000; round++) {
        struct sc_fabric fabric =
            h100s((enum sc_fabric_class)draw(SC_FABRIC_CLASSES), 2 + (int)draw(SC_MAX_RANKS - 1));
        struct sc_settings settings;
        sc_settings_default(&settings);
        settings.scratch_bytes = (int64_t)(4 * SC_MIB + draw(SC_MIB << draw(12)));
        settings.max_blocks = draw(2) ? 0 : (int64_t)draw(SC_MAX_BLOCKS + 1);
        fabric.time_sliced = fabric.sharers > 1 && draw(2);
        fabric.teams = (int)draw(6);
        fabric.multicast = fabric.sharers == 1 && draw(2);
        const bool part = settings.scratch_bytes >= (int64_t)(6 * SC_MIB) && draw(2);
        const struct sc_geometry g = sc_geometry_make(&fabric, &settings, part);
        const struct sc_args args = {.bytes = 1 + draw(UINT64_C(2) << draw(38)),
                                     .collective = (uint32_t)draw(SC_COLLECTIVES)};
        const enum sc_kernel kernel = (enum sc_kernel)draw(SC_KERNEL_CONVERT);
        if (g.control_bytes + g.scratch_bytes + g.reserve_bytes >
                (uint64_t)settings.scratch_bytes ||
            g.control_bytes > 4 * SC_MIB ||
            g.oneshot_offset + channel_bytes(g.oneshot_channels, g.ranks, SC_ONESHOT_WIDTH) >
                g.control_bytes ||
            g.twohop_offset + channel_bytes(g.twohop_channels, g.ranks, SC_TWOHOP_WIDTH) >
                g.area_offset ||
            g.area_offset + 32 * SC_KIB > g.scratch_bytes || g.area_offset % 128 ||
            (part && !g.reserve_bytes) ||
            (!fabric.time_sliced &&
             g.blocks * g.threads * (uint32_t)fabric.tenants > 2 * 132 * SC_MAX_THREADS) ||
            (kernel != SC_KERNEL_HOSTED && (kernel != SC_KERNEL_MULTIMEM || fabric.multicast) &&
             !plan_is_sound(&g, kernel, args)))
            ck_abort_msg("round %d: %d ranks, %u blocks, kernel %d", round, fabric.ranks, g.blocks,
                         kernel);
    }
}
END_TEST

START_TEST(a_rank_with_its_own_gpu_leaves_most_of_it)
{
    const struct sc_fabric nvlink = h100s(SC_FULL_NVLINK, 8), pcie = h100s(SC_PCIE, 4);
    struct sc_settings settings;
    sc_settings_default(&settings);
    ck_assert_uint_eq(sc_geometry_make(&nvlink, &settings, false).blocks, 32);
    ck_assert_uint_eq(sc_geometry_make(&pcie, &settings, false).blocks, 8);
}
END_TEST

void add_planning_tests(TCase *tests)
{
    tcase_add_test(tests, defaults);
    tcase_add_test(tests, stream_calls_ignore_local_facts);
    tcase_add_test(tests, everything_fits);
    tcase_add_test(tests, a_rank_with_its_own_gpu_leaves_most_of_it);
}
