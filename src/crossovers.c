#include "crossovers.h"

#include "settings.h"

#define KIB(count) (INT64_C(1024) * (count))
#define NEVER SC_UNLIMITED

enum {
    ALL = SC_ALL_COLLECTIVES,
    ALLREDUCE = 1 << SC_ALLREDUCE,
    REDUCE_SCATTER = 1 << SC_REDUCE_SCATTER,
    ALLGATHER = 1 << SC_ALLGATHER,
    GATHER = 1 << SC_GATHER,
};

/* Read off the times of symmcoll-bench --tune, with 2, 4 and 8 ranks on one H100 under MPS. */
static const char measured[] = "measured";

/* vLLM's one-shot limits, cut to fit in one round of the channels, and its rank counts for
 * multimem. twohop sends no more than twoshot, and is used as far as one of its rounds goes. */
static const char published[] = "published";

/* Without full NVLink: oneshot's extra bytes cost as much as a second trip, at about 20 GB/s. On
 * one GPU: the trend of the measured rows. */
static const char modelled[] = "modelled";

/* The slowest link sets the pace, so partial NVLink is like PCIe. */
/* clang-format off */
#define SLOW_ROWS(class) \
    {{class, 0, 1, 2, ALL, {KIB(96), KIB(1024), KIB(1024), NEVER}}, modelled}, \
    {{class, 0, 1, 2, ALLREDUCE, {KIB(48), KIB(1024), KIB(1024), NEVER}}, modelled}, \
    {{class, 0, 3, 16, ALL, {KIB(128), KIB(1024), KIB(1024), NEVER}}, modelled}, \
    {{class, 0, 3, 4, ALLREDUCE, {KIB(32), KIB(1024), KIB(1024), NEVER}}, modelled}, \
    {{class, 0, 5, 16, ALLREDUCE, {KIB(8), KIB(1024), KIB(1024), NEVER}}, modelled}
/* clang-format on */

const struct sc_default_row sc_default_rows[] = {
    {{SC_ONE_GPU, 0, 1, 2, ALLREDUCE, {KIB(1536), KIB(4096), KIB(1536), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 1, 2, REDUCE_SCATTER, {KIB(768), KIB(5120), KIB(3584), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 1, 2, ALLGATHER, {KIB(768), KIB(12288), KIB(5120), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 1, 2, GATHER, {KIB(768), KIB(7168), KIB(4608), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 3, 4, ALLREDUCE, {KIB(384), KIB(3072), KIB(1280), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 3, 4, REDUCE_SCATTER, {KIB(1024), KIB(5120), KIB(2048), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 3, 4, ALLGATHER, {KIB(768), KIB(4096), KIB(2048), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 3, 4, GATHER, {KIB(1024), KIB(3584), KIB(3584), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 5, 8, ALLREDUCE, {KIB(192), KIB(1792), KIB(640), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 5, 8, REDUCE_SCATTER, {KIB(1024), KIB(6144), KIB(1280), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 5, 8, ALLGATHER, {KIB(768), KIB(2048), KIB(1536), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 5, 8, GATHER, {KIB(1024), KIB(1792), KIB(1792), NEVER}}, measured},
    {{SC_ONE_GPU, 0, 9, 16, ALL, {KIB(128), KIB(1024), KIB(1024), NEVER}}, modelled},
    {{SC_ONE_GPU, 0, 9, 16, ALLREDUCE, {KIB(16), KIB(1024), KIB(1024), NEVER}}, modelled},
    {{SC_FULL_NVLINK, 0, 1, 2, ALL, {KIB(384), KIB(768), KIB(768), NEVER}}, published},
    {{SC_FULL_NVLINK, 0, 1, 2, ALLREDUCE, {KIB(192), KIB(768), KIB(768), NEVER}}, published},
    {{SC_FULL_NVLINK, 0, 3, 4, ALL, {KIB(768), KIB(1536), KIB(1536), NEVER}}, published},
    {{SC_FULL_NVLINK, 0, 3, 4, ALLREDUCE, {KIB(192), KIB(1536), KIB(1536), NEVER}}, published},
    {{SC_FULL_NVLINK, 90, 4, 4, ALL, {KIB(768), KIB(1536), KIB(1536), 0}}, published},
    {{SC_FULL_NVLINK, 90, 4, 4, ALLREDUCE, {KIB(192), KIB(1536), KIB(1536), 0}}, published},
    {{SC_FULL_NVLINK, 0, 5, 16, ALL, {KIB(1024), KIB(1536), KIB(1536), 0}}, published},
    {{SC_FULL_NVLINK, 0, 5, 8, ALLREDUCE, {KIB(192), KIB(1536), KIB(1536), 0}}, published},
    {{SC_FULL_NVLINK, 0, 9, 16, ALLREDUCE, {KIB(64), KIB(1536), KIB(1536), 0}}, published},
    {{SC_FULL_NVLINK, 100, 4, 5, ALL, {KIB(768), KIB(1536), KIB(1536), NEVER}}, published},
    {{SC_FULL_NVLINK, 100, 4, 5, ALLREDUCE, {KIB(192), KIB(1536), KIB(1536), NEVER}}, published},
    SLOW_ROWS(SC_PARTIAL_NVLINK),
    SLOW_ROWS(SC_PCIE),
    {.source = NULL}};

static void apply(const struct sc_crossover_row *row, const struct sc_fabric *fabric,
                  struct sc_crossovers found[SC_COLLECTIVES])
{
    if (row->class != fabric->class || fabric->capability < row->capability ||
        fabric->ranks < row->fewest || fabric->ranks > row->most)
        return;
    for (int collective = 0; collective < SC_COLLECTIVES; collective++)
        if (row->collectives >> collective & 1)
            found[collective] = row->sizes;
}

void sc_crossovers_find(const struct sc_crossover_table *table, const struct sc_fabric *fabric,
                        struct sc_crossovers found[SC_COLLECTIVES])
{
    for (const struct sc_default_row *entry = sc_default_rows; entry->source; entry++)
        apply(&entry->row, fabric, found);
    for (size_t i = 0; i < table->count; i++)
        apply(&table->rows[i], fabric, found);
}
