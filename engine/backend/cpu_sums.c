#include <stdlib.h>
#include <string.h>

#include "backend/cpu.h"
#include "backend/host_finish.h"
#include "base/memory.h"
#include "power_table.h"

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
    uint64_t traces;
    struct strip_sums *strips; /* replica r of strip s is at r * most_strips + s */
    struct buffer columns, cells, carries;
};

static size_t cell_size(enum lane_type type)
{
    return type == LANE_I16 ? sizeof(int32_t) : sizeof(int64_t);
}

static void *table_cells(const struct strip_sums *strip, enum lane_type type, size_t table)
{
    return strip->cells + table * cells_per_table(type) * cell_size(type);
}

/* Up to 65,535 samples of magnitude 2^15 fit a cell whatever they are. */
static bool may_carry(const struct sums_shape *shape)
{
    return shape->type == LANE_I16 && shape->traces > UINT16_MAX;
}

static struct sums_cost cost(const struct backend *backend, const struct sums_shape *shape)
{
    (void)backend;
    uint64_t cell = cell_size(shape->type) + (may_carry(shape) ? sizeof(int32_t) : 0);
    uint64_t bytes =
        shape->replicas * (shape->table_count * CLASSES * cell + sizeof(union column_sums) +
                           divide_up(sizeof(struct strip_sums), lane_count(shape->type))) +
        sizeof(double) + sizeof(struct column_summary);
    return (struct sums_cost){.bytes_per_sample = bytes, .most_samples = UINT64_MAX};
}

static void destroy(struct sums *base)
{
    struct cpu_sums *sums = (struct cpu_sums *)base;
    buffer_free(&sums->columns);
    buffer_free(&sums->cells);
    buffer_free(&sums->carries);
    free(sums->strips);
    free(base->centres);
    free(base->summaries);
    free(sums);
}

static struct sums *create(struct backend *backend, const struct sums_shape *shape,
                           struct error *error)
{
    struct cpu_sums *sums = allocate(1, sizeof *sums, error);
    if (!sums)
        return NULL;
    const size_t lanes = lane_count(shape->type);
    const size_t count = shape->most_strips * shape->replicas;
    const size_t cells = shape->table_count * cells_per_table(shape->type);
    const size_t carries = may_carry(shape) ? cells : 0;
    sums->strips = allocate(count, sizeof *sums->strips, error);
    if (!sums_init(&sums->base, backend, shape, error) || !sums->strips ||
        !buffer_reserve(&sums->columns, count * lanes * sizeof(union column_sums), error) ||
        !buffer_reserve(&sums->cells, count * cells * cell_size(shape->type), error) ||
        !buffer_reserve(&sums->carries, count * carries * sizeof(int32_t), error)) {
        destroy(&sums->base);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        sums->strips[i].columns = (union column_sums *)sums->columns.data + i * lanes;
        sums->strips[i].cells = (char *)sums->cells.data + i * cells * cell_size(shape->type);
        sums->strips[i].carries = (int32_t *)sums->carries.data + i * carries;
    }
    return &sums->base;
}

static bool open_panel(struct sums *base, struct error *error)
{
    (void)error;
    struct cpu_sums *sums = (struct cpu_sums *)base;
    for (size_t i = 0; i < base->shape.most_strips * base->shape.replicas; i++)
        sums->strips[i].started = false;
    return true;
}

/* Left to the thread that first adds to the strip, so that the memory is near it. */
static void start_strip(const struct sums *sums, struct strip_sums *strip, struct range samples)
{
    const enum lane_type type = sums->shape.type;
    for (size_t lane = 0; lane < lane_count(type); lane++)
        strip->columns[lane] = column_sums_empty(type);
    for (size_t table = 0; table < sums->shape.table_count; table++) {
        if (sums_want_table(sums, table, samples))
            memset(table_cells(strip, type, table), 0, cells_per_table(type) * cell_size(type));
    }
    strip->cell_bound = 0;
    strip->carried = false;
    strip->started = true;
}

/* A class sum is below 2^32 * 2^15, so its carry fits 32 bits. Unused lanes may wrap. */
static void carry_cells(const struct sums *sums, struct strip_sums *strip, struct range samples)
{
    const size_t count = cells_per_table(LANE_I16);
    for (size_t table = 0; table < sums->shape.table_count; table++) {
        int32_t *cells = table_cells(strip, LANE_I16, table);
        uint32_t *carries = (uint32_t *)strip->carries + table * count;
        for (size_t i = 0; sums_want_table(sums, table, samples) && i < count; i++) {
            carries[i] = (strip->carried ? carries[i] : 0) + (uint32_t)(cells[i] / CARRY_UNIT);
            cells[i] %= CARRY_UNIT;
        }
    }
    strip->cell_bound = CARRY_UNIT;
    strip->carried = true;
}

/* Bounds the tile's samples for the kernel, and makes room in the cells for its largest class. */
static void prepare_narrow_sums(const struct sums *sums, struct strip_sums *strip,
                                struct range samples, const struct integer_moments *moments,
                                const struct slice_index *slice, struct lane_bounds *bounds)
{
    uint64_t magnitude = 0;
    uint64_t largest_class = 0;
    *bounds = (struct lane_bounds){0};
    for (uint64_t sample = samples.begin; sample < samples.end; sample++) {
        int32_t min = moments->min[sample % MAX_LANES];
        int32_t max = moments->max[sample % MAX_LANES];
        bounds->base[sample % MAX_LANES] = (int16_t)min;
        bounds->span = (uint32_t)max_u64(bounds->span, (uint64_t)(max - min));
        magnitude = max_u64(magnitude, (uint64_t)(max > -min ? max : -min));
    }
    for (size_t table = 0; table < sums->shape.table_count; table++)
        largest_class = max_u64(largest_class, slice->orders[table].largest_class);
    const uint64_t growth = sums->shape.holds_powers ? 1 << PIECE_BITS : largest_class * magnitude;
    if (strip->cell_bound + growth > INT32_MAX)
        carry_cells(sums, strip, samples);
    strip->cell_bound += growth;
}

static void add_integer_tile(const struct cpu_sums *sums, struct strip_sums *strip,
                             struct range samples, const void *tile,
                             const struct slice_index *slice)
{
    const struct kernels *kernels = sums->base.backend->kernels;
    const enum lane_type type = sums->base.shape.type;
    struct integer_moments moments;
    (type == LANE_I16 ? kernels->moments_i16 : kernels->moments_i32)(tile, &slice->list, &moments);
    for (size_t lane = 0; lane < lane_count(type); lane++) {
        union column_sums part = {
            .integer = {
                ((int128)moments.squares_high[lane] << 32) + moments.squares_low[lane],
                moments.sum[lane],
                moments.min[lane],
                moments.max[lane],
            }};
        column_sums_merge(&strip->columns[lane], &part, type);
    }

    struct lane_bounds bounds;
    if (type == LANE_I16 && sums->base.shape.table_count > 0)
        prepare_narrow_sums(&sums->base, strip, samples, &moments, slice, &bounds);
    for (size_t table = 0; table < sums->base.shape.table_count; table++) {
        if (!sums_want_table(&sums->base, table, samples))
            continue;
        void *cells = table_cells(strip, type, table);
        const struct class_order *order = &slice->orders[table];
        if (sums->base.shape.holds_powers) {
            kernels->powers_i16(tile, &slice->list, cells);
        } else if (type != LANE_I16) {
            kernels->class_sums_i32(tile, order, cells);
        } else {
            kernels->class_sums_i16(tile, order, &bounds, cells);
        }
    }
}

static void add_float_tile(const struct cpu_sums *sums, struct strip_sums *strip,
                           struct range samples, const void *tile, const struct slice_index *slice)
{
    const struct kernels *kernels = sums->base.backend->kernels;
    const enum lane_type type = sums->base.shape.type;
    const size_t lanes = lane_count(type);
    const double *centre =
        sums->base.centres + round_down(sums_slot(&sums->base, samples.begin), lanes);
    struct float_moments moments;
    (type == LANE_F32 ? kernels->moments_f32 : kernels->moments_f64)(tile, &slice->list, centre,
                                                                     &moments);
    for (size_t lane = 0; lane < lanes; lane++) {
        union column_sums part = {.real = {moments.sum[lane], moments.squares[lane],
                                           moments.min[lane], moments.max[lane]}};
        column_sums_merge(&strip->columns[lane], &part, type);
    }
    if (sums->base.shape.holds_powers) {
        (type == LANE_F32 ? kernels->powers_f32 : kernels->powers_f64)(tile, &slice->list, centre,
                                                                       table_cells(strip, type, 0));
        return;
    }
    for (size_t table = 0; table < sums->base.shape.table_count; table++) {
        if (sums_want_table(&sums->base, table, samples))
            (type == LANE_F32 ? kernels->class_sums_f32 : kernels->class_sums_f64)(
                tile, &slice->orders[table], centre, table_cells(strip, type, table));
    }
}

static bool add_tile(struct sums *base, size_t index, unsigned replica, const void *tile,
                     const struct slice_index *slice, struct error *error)
{
    (void)error;
    struct cpu_sums *sums = (struct cpu_sums *)base;
    struct strip_sums *strip = &sums->strips[replica * base->shape.most_strips + index];
    struct range samples = sums_strip(base, index);
    if (!strip->started)
        start_strip(base, strip, samples);
    if (lane_is_float(base->shape.type))
        add_float_tile(sums, strip, samples, tile, slice);
    else
        add_integer_tile(sums, strip, samples, tile, slice);
    return true;
}

static void merge_table(struct strip_sums *into, const struct strip_sums *from, enum lane_type type,
                        size_t table)
{
    const size_t count = cells_per_table(type);
    void *cells = table_cells(into, type, table);
    const void *others = table_cells(from, type, table);
    for (size_t i = 0; i < count; i++) {
        if (type == LANE_I16)
            ((uint32_t *)cells)[i] += ((const uint32_t *)others)[i];
        else if (type == LANE_I32)
            ((int64_t *)cells)[i] += ((const int64_t *)others)[i];
        else
            ((double *)cells)[i] += ((const double *)others)[i];
    }
    for (size_t i = table * count; from->carried && i < (table + 1) * count; i++)
        ((uint32_t *)into->carries)[i] += (uint32_t)from->carries[i];
}

static void merge_strips(const struct sums *sums, struct strip_sums *into, struct strip_sums *from,
                         struct range samples)
{
    const enum lane_type type = sums->shape.type;
    for (size_t lane = 0; lane < lane_count(type); lane++)
        column_sums_merge(&into->columns[lane], &from->columns[lane], type);
    if (from->carried || into->cell_bound + from->cell_bound > INT32_MAX) {
        carry_cells(sums, into, samples);
        carry_cells(sums, from, samples);
    }
    into->cell_bound += from->cell_bound;
    for (size_t table = 0; table < sums->shape.table_count; table++) {
        if (sums_want_table(sums, table, samples))
            merge_table(into, from, type, table);
    }
}

static bool close_strip(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker, (void)error;
    struct cpu_sums *sums = context;
    struct sums *base = &sums->base;
    struct strip_sums *strip = &sums->strips[index];
    struct range samples = sums_strip(base, index);
    for (unsigned replica = 1; replica < base->shape.replicas; replica++) {
        struct strip_sums *other = &sums->strips[replica * base->shape.most_strips + index];
        if (other->started && !strip->started)
            start_strip(base, strip, samples);
        if (other->started)
            merge_strips(base, strip, other, samples);
        other->started = false;
    }
    for (uint64_t sample = samples.begin; strip->started && sample < samples.end; sample++) {
        size_t slot = sums_slot(base, sample);
        base->summaries[slot] =
            column_summarise(&strip->columns[sample % lane_count(base->shape.type)],
                             base->shape.type, base->centres[slot], sums->traces);
    }
    return true;
}

static bool close_panel(struct sums *base, uint64_t traces, struct error *error)
{
    struct cpu_sums *sums = (struct cpu_sums *)base;
    sums->traces = traces;
    return pool_run(base->backend->pool, sums_strip_count(base), close_strip, sums, error);
}

static bool export_columns(struct sums *base, size_t strip, union column_sums *columns,
                           struct error *error)
{
    (void)error;
    memcpy(columns, ((struct cpu_sums *)base)->strips[strip].columns,
           lane_count(base->shape.type) * sizeof *columns);
    return true;
}

static bool export_table(struct sums *base, size_t index, size_t table, void *wide,
                         struct error *error)
{
    (void)error;
    const struct strip_sums *strip = &((struct cpu_sums *)base)->strips[index];
    const size_t count = cells_per_table(base->shape.type);
    const void *cells = table_cells(strip, base->shape.type, table);
    if (base->shape.type != LANE_I16) {
        memcpy(wide, cells, count * sizeof(int64_t));
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t carry = strip->carried ? strip->carries[table * count + i] : 0;
        ((int64_t *)wide)[i] = carry * CARRY_UNIT + ((const int32_t *)cells)[i];
    }
    return true;
}

static bool import_columns(struct sums *base, size_t index, const union column_sums *columns,
                           struct error *error)
{
    (void)error;
    struct strip_sums *strip = &((struct cpu_sums *)base)->strips[index];
    start_strip(base, strip, sums_strip(base, index));
    memcpy(strip->columns, columns, lane_count(base->shape.type) * sizeof *columns);
    return true;
}

static bool import_table(struct sums *base, size_t index, size_t table, const void *wide,
                         struct error *error)
{
    (void)error;
    struct strip_sums *strip = &((struct cpu_sums *)base)->strips[index];
    const size_t count = cells_per_table(base->shape.type);
    const int64_t *sums = wide;
    int32_t *cells = table_cells(strip, base->shape.type, table);
    if (base->shape.type != LANE_I16) {
        memcpy(cells, wide, count * sizeof *sums);
        return true;
    }
    uint64_t bound = 0;
    for (size_t i = 0; i < count; i++) {
        bound |= (uint64_t)llabs(sums[i]);
        cells[i] = (int32_t)sums[i];
    }
    /* Without room for carries, the sums are of too few traces to need them. */
    if (!may_carry(&base->shape) || (bound <= INT32_MAX && !strip->carried)) {
        strip->cell_bound = may_carry(&base->shape) ? max_u64(strip->cell_bound, bound) : 0;
        return true;
    }
    if (!strip->carried)
        carry_cells(base, strip, sums_strip(base, index));
    for (size_t i = 0; i < count; i++) {
        strip->carries[table * count + i] = (int32_t)(sums[i] / CARRY_UNIT);
        cells[i] = (int32_t)(sums[i] % CARRY_UNIT);
    }
    return true;
}

static bool lend_table(const struct sums *base, size_t index, size_t table,
                       struct class_cells *cells)
{
    const struct strip_sums *strip = &((const struct cpu_sums *)base)->strips[index];
    const enum lane_type type = base->shape.type;
    if (type == LANE_I32 || strip->carried)
        return false;
    if (type == LANE_I16)
        cells->integers = table_cells(strip, type, table);
    else
        cells->reals = table_cells(strip, type, table);
    return true;
}

struct backend cpu_backend(const struct kernels *kernels)
{
    static const struct backend_ops ops = {
        .cost = cost,
        .create = create,
        .destroy = destroy,
        .open_panel = open_panel,
        .add_tile = add_tile,
        .close_panel = close_panel,
        .export_columns = export_columns,
        .export_table = export_table,
        .import_columns = import_columns,
        .import_table = import_table,
        .lend_table = lend_table,
        .find_peaks = host_find_peaks,
        .trace_guesses = host_trace_guesses,
    };
    return (struct backend){.ops = &ops, .name = isa_name(kernels->isa), .kernels = kernels};
}
