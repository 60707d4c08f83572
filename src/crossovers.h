/* The sizes at which one algorithm takes over from another. */
#ifndef SC_CROSSOVERS_H
#define SC_CROSSOVERS_H

#include "fabric.h"

/* In terms of sc_call_size. Each may be SC_UNLIMITED. */
struct sc_crossovers {
    int64_t oneshot_up_to;
    int64_t twohop_up_to;   /* on ordinary buffers; then come the lanes */
    int64_t twoshot_above;  /* in windows */
    int64_t multimem_above; /* where there is multicast */
};

struct sc_crossover_row {
    enum sc_fabric_class class;
    int capability;       /* the row is for this one and later; 0 for any */
    int fewest, most;     /* ranks */
    unsigned collectives; /* a bit for each */
    struct sc_crossovers sizes;
};

enum { SC_MAX_ROWS = 64, SC_ALL_COLLECTIVES = (1 << SC_COLLECTIVES) - 1 };

/* Of the rows that fit a call, the last counts. */
struct sc_crossover_table {
    size_t count;
    struct sc_crossover_row rows[SC_MAX_ROWS];
};

struct sc_default_row {
    struct sc_crossover_row row;
    const char *source;
};

/* A table too, with a row for every call. It ends at a NULL source. */
extern const struct sc_default_row sc_default_rows[];

/* From the table, or else from the defaults. */
void sc_crossovers_find(const struct sc_crossover_table *table, const struct sc_fabric *fabric,
                        struct sc_crossovers found[SC_COLLECTIVES]);

#endif
