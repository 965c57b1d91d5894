/* How the CPU back end lays out its sums. For its own files only. */
#pragma once

#include "backend/cpu.h"
#include "base/memory.h"

#define CARRY_UNIT 65536

/* One replica of one strip. */
struct strip_sums {
    union column_sums *columns; /* one per lane */
    char *cells;                /* table after table, each CLASSES x lanes */
    /* For 16-bit lanes, a class sum is carry * 2^16 + cell. Carries are touched only once a cell
     * might overflow, which takes hundreds of millions of ordinary traces. */
    int32_t *carries;
    uint64_t cell_bound; /* on any cell's magnitude */
    bool started, carried;
};

struct cpu_sums {
    struct sums base;
    const struct kernels *kernels;
    struct pool *pool;
    uint64_t traces;
    struct strip_sums *strips; /* replica r of strip s is at r * most_strips + s */
    struct buffer columns, cells, carries;
};

static inline size_t cell_size(enum lane_type type)
{
    return type == LANE_I16 ? sizeof(int32_t) : sizeof(int64_t);
}

static inline size_t cells_per_table(enum lane_type type)
{
    return CLASSES * lane_count(type);
}

static inline void *table_cells(const struct strip_sums *strip, enum lane_type type, size_t table)
{
    return strip->cells + table * cells_per_table(type) * cell_size(type);
}

bool cpu_find_peaks(struct sums *sums, const struct class_query *queries, size_t count,
                    struct error *error);
bool cpu_trace_guesses(struct sums *sums, const struct class_query *queries, size_t count,
                       struct error *error);
