#include "pass/pairs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define LANES (TILE_ROW_BYTES / sizeof(double))
#define MOST_PAIRS ((uint64_t)1 << 32)
#define FEWEST_HELD_ROWS 64
#define VALUES_AT_ONCE (4 * MIB)

struct block {
    struct range a, b, columns;
    bool is_triangle;  /* the windows are equal, and a goes only as far as b's strip */
    size_t a_at, b_at; /* where the windows begin among the held samples */
};

struct pair_set {
    struct array base;
    struct trace_set set;
    struct input input;
    const struct trace_filter *filter;
    uint64_t budget, count;
    struct block *blocks;
    size_t block_count, held_samples;
    double *means; /* for each held sample */
    /* The centred samples of some rows. A window a lies sample by sample, and b in tiles. */
    struct buffer held;
    struct range held_rows;
};

static struct array *source_of(const struct pair_set *pairs)
{
    return pairs->filter->input->set->traces;
}

/* With a cache line more, or all the samples of a row would meet in one set of the cache. */
static size_t held_height(const struct pair_set *pairs)
{
    return pairs->base.block_rows + 8;
}

/* In tiles, from the start of the block. */
static uint64_t tiles_before(const struct block *block, uint64_t strip)
{
    return block->is_triangle ? LANES * strip * (strip + 1) / 2 : range_length(block->a) * strip;
}

struct place {
    const struct block *block;
    uint64_t a, strip; /* from the starts of the windows */
};

static struct place place_of(const struct pair_set *pairs, uint64_t column)
{
    struct place place = {pairs->blocks, 0, 0};
    while (column >= place.block->columns.end)
        place.block++;
    const uint64_t tile = (column - place.block->columns.begin) / LANES;
    for (uint64_t end = divide_up(range_length(place.block->b), LANES); place.strip + 1 < end;) {
        const uint64_t middle = (place.strip + end) / 2;
        *(tiles_before(place.block, middle) <= tile ? &place.strip : &end) = middle;
    }
    place.a = tile - tiles_before(place.block, place.strip);
    return place;
}

bool pair_set_locate(const struct pair_set *pairs, uint64_t column, uint64_t pair[2])
{
    const struct place place = place_of(pairs, column);
    const struct block *block = place.block;
    const uint64_t a = block->a.begin + place.a;
    const uint64_t b = block->b.begin + place.strip * LANES + column % LANES;
    const bool is_mirrored = block->is_triangle && a > b;
    pair[0] = is_mirrored ? b : a;
    pair[1] = is_mirrored ? a : b;
    return b < block->b.end && !is_mirrored;
}

static bool read_window(const struct pair_set *pairs, struct range rows, struct range samples,
                        double *out, struct read_scratch *scratch, struct error *error)
{
    struct array *source = source_of(pairs);
    const size_t count = range_length(rows) * range_length(samples);
    if (!array_read(source, rows, samples, out, scratch, error))
        return false;
    nonfinite_clamp(pairs->filter->nonfinite, out, source->type, count);
    values_widen_in_place(out, source->type, count);
    return true;
}

/* For the odd row that a pass has not prepared. */
static bool compute_slowly(const struct pair_set *pairs, uint64_t row, struct place place,
                           double products[LANES], struct read_scratch *scratch,
                           struct error *error)
{
    const struct block *block = place.block;
    const struct range one = {row, row + 1};
    const uint64_t a = block->a.begin + place.a;
    const uint64_t b = block->b.begin + place.strip * LANES;
    const struct range strip = {b, min_u64(b + LANES, block->b.end)};
    double factor = 0;
    memset(products, 0, LANES * sizeof *products);
    if (!read_window(pairs, one, (struct range){a, a + 1}, &factor, scratch, error) ||
        !read_window(pairs, one, strip, products, scratch, error))
        return false;
    for (size_t lane = 0; pairs->means && lane < range_length(strip); lane++)
        products[lane] = (factor - pairs->means[block->a_at + place.a]) *
                         (products[lane] - pairs->means[block->b_at + place.strip * LANES + lane]);
    return true;
}

static void compute_held(const struct pair_set *pairs, struct range rows, struct place place,
                         double *out)
{
    const double *held = pairs->held.data;
    const size_t height = held_height(pairs);
    const size_t row = rows.begin - pairs->held_rows.begin;
    kernels_best()->scale_rows(
        held + (place.block->b_at + place.strip * LANES) * height + row * LANES,
        held + (place.block->a_at + place.a) * height + row, range_length(rows), out);
}

static bool read_products(struct array *array, struct range rows, struct range columns, void *out,
                          struct read_scratch *scratch, struct error *error)
{
    const struct pair_set *pairs = (struct pair_set *)array;
    for (size_t i = 0; i < range_piece_count(columns, LANES); i++) {
        const struct range part = range_piece(columns, LANES, i);
        const struct place place = place_of(pairs, part.begin);
        if (range_length(columns) == LANES && range_length(part) == LANES &&
            range_covers(pairs->held_rows, rows)) {
            compute_held(pairs, rows, place, out);
            return true;
        }
        for (uint64_t row = rows.begin; row < rows.end; row++) {
            double products[LANES];
            if (range_contains(pairs->held_rows, row))
                compute_held(pairs, (struct range){row, row + 1}, place, products);
            else if (!compute_slowly(pairs, row, place, products, scratch, error))
                return false;
            memcpy((double *)out + (row - rows.begin) * range_length(columns) + part.begin -
                       columns.begin,
                   products + part.begin % LANES, range_length(part) * sizeof *products);
        }
    }
    return true;
}

/* Goes through a window in rectangles that fit `values`, and shows each to `take`. */
struct window_walk {
    struct pair_set *pairs;
    struct range rows;
    const bool *keep;
    void (*take)(const struct window_walk *walk, const double *row, uint64_t trace, size_t at,
                 size_t count, bool in_tiles);
};

static bool walk_window(void *context, size_t task, unsigned worker, struct error *error)
{
    (void)worker;
    const struct window_walk *walk = context;
    const struct block *block = &walk->pairs->blocks[task / 2];
    const struct range window = task % 2 ? block->b : block->a;
    const uint64_t width = min_u64(range_length(window), VALUES_AT_ONCE / TILE_MAX_ROWS);
    struct read_scratch scratch = {0};
    double *values = allocate(range_length(walk->rows), width * sizeof *values, error);
    bool ok = values != NULL;
    for (uint64_t first = 0; ok && first < range_length(window); first += width) {
        const size_t count = min_u64(width, range_length(window) - first);
        const struct range samples = {window.begin + first, window.begin + first + count};
        ok = read_window(walk->pairs, walk->rows, samples, values, &scratch, error);
        for (size_t i = 0; ok && i < range_length(walk->rows); i++) {
            if (!walk->keep || walk->keep[i])
                walk->take(walk, values + i * count, walk->rows.begin + i,
                           (task % 2 ? block->b_at : block->a_at) + first, count, task % 2);
        }
    }
    read_scratch_free(&scratch);
    free(values);
    return ok;
}

static void hold_row(const struct window_walk *walk, const double *row, uint64_t trace, size_t at,
                     size_t count, bool in_tiles)
{
    const struct pair_set *pairs = walk->pairs;
    const size_t height = held_height(pairs);
    const size_t own_row = trace - walk->rows.begin;
    double *held = pairs->held.data;
    for (size_t i = at; i < at + count; i++)
        held[in_tiles ? (i - i % LANES) * height + own_row * LANES + i % LANES
                      : i * height + own_row] = row[i - at] - pairs->means[i];
}

static bool prepare_rows(struct array *array, struct range rows, struct pool *pool,
                         struct error *error)
{
    struct pair_set *pairs = (struct pair_set *)array;
    struct window_walk walk = {pairs, rows, NULL, hold_row};
    pairs->held_rows = (struct range){0};
    if (!buffer_reserve(&pairs->held, pairs->held_samples * held_height(pairs) * sizeof(double),
                        error) ||
        !pool_run(pool, 2 * pairs->block_count, walk_window, &walk, error))
        return false;
    pairs->held_rows = rows;
    return true;
}

static void add_to_means(const struct window_walk *walk, const double *row, uint64_t trace,
                         size_t at, size_t count, bool in_tiles)
{
    (void)trace, (void)in_tiles;
    for (size_t i = 0; i < count; i++)
        walk->pairs->means[at + i] += row[i];
}

/* Other windows of the same sizes have the same columns, and only this tells their sums apart. */
static uint32_t checksum_pairing(const struct pair_set *pairs)
{
    const struct kernels *kernels = kernels_best();
    uint32_t crc = kernels->crc32c(0, pairs->means, pairs->held_samples * sizeof *pairs->means);
    for (size_t i = 0; i < pairs->block_count; i++) {
        const struct range windows[] = {pairs->blocks[i].a, pairs->blocks[i].b};
        crc = kernels->crc32c(crc, windows, sizeof windows);
    }
    return crc;
}

bool pair_set_centre(struct pair_set *pairs, const struct where *where, struct monitor *monitor,
                     struct error *error)
{
    const struct range traces = pairs->input.traces;
    struct read_scratch scratch = {0};
    uint64_t count = 0;
    free(pairs->means);
    pairs->means = allocate(pairs->held_samples, sizeof *pairs->means, error);
    bool ok = pairs->means != NULL;
    for (size_t i = 0; ok && i < range_piece_count(traces, pairs->base.block_rows); i++) {
        bool keep[TILE_MAX_ROWS] = {false};
        struct window_walk walk = {pairs, range_piece(traces, pairs->base.block_rows, i), keep,
                                   add_to_means};
        const struct progress progress = {"centre", "traces", walk.rows.begin - traces.begin,
                                          range_length(traces)};
        ok = monitor_step(monitor, progress, error) &&
             trace_filter_apply(pairs->filter, where, walk.rows, keep, &scratch, error);
        for (size_t task = 0; ok && task < 2 * pairs->block_count; task++)
            ok = walk_window(&walk, task, 0, error);
        for (size_t row = 0; row < range_length(walk.rows); row++)
            count += keep[row];
    }
    for (size_t i = 0; ok && i < pairs->held_samples; i++)
        pairs->means[i] /= (double)count;
    pairs->input.pairing = ok ? checksum_pairing(pairs) : 0;
    read_scratch_free(&scratch);
    return ok;
}

/* As many rows as a quarter of the budget holds, each with as much again to read it by. */
static void resize(struct pair_set *pairs, uint64_t columns)
{
    struct array *array = &pairs->base;
    array->columns = columns;
    pairs->input.samples = pairs->input.stored_samples = (struct range){0, columns};
    for (array->block_rows = TILE_MAX_ROWS;; array->block_rows /= 2) {
        const uint64_t bytes = 2 * pairs->held_samples * array->block_rows * sizeof(double);
        array->index_bytes = source_of(pairs)->index_bytes + bytes;
        if (bytes <= pairs->budget / 4 || array->block_rows == FEWEST_HELD_ROWS)
            return;
    }
}

bool pair_set_add(struct pair_set *pairs, struct range a, struct range b, struct range *columns,
                  struct error *error)
{
    for (size_t i = 0; i < pairs->block_count; i++) {
        *columns = pairs->blocks[i].columns;
        if (range_equals(pairs->blocks[i].a, a) && range_equals(pairs->blocks[i].b, b))
            return true;
    }
    struct block block = {
        .a = a, .b = b, .is_triangle = range_equals(a, b), .a_at = pairs->held_samples};
    const uint64_t strips = divide_up(range_length(b), LANES);
    const uint64_t tiles = tiles_before(&block, strips - 1) + range_length(a);
    pairs->count += block.is_triangle ? range_length(a) * (range_length(a) + 1) / 2
                                      : range_length(a) * range_length(b);
    if (pairs->count > MOST_PAIRS)
        return fail_input(error,
                          "the windows make %" PRIu64 " pairs, and the limit is %" PRIu64
                          "; narrow window_a and window_b",
                          pairs->count, MOST_PAIRS);
    block.b_at = block.a_at + round_up(range_length(a), LANES);
    block.columns = (struct range){pairs->base.columns, pairs->base.columns + tiles * LANES};
    struct block *blocks = reallocate(pairs->blocks, pairs->block_count + 1, sizeof *blocks, error);
    if (!blocks)
        return false;
    pairs->blocks = blocks;
    blocks[pairs->block_count++] = block;
    pairs->held_samples = block.b_at + strips * LANES;
    resize(pairs, block.columns.end);
    *columns = block.columns;
    return true;
}

uint64_t pair_set_count(const struct pair_set *pairs)
{
    return pairs->count;
}

uint64_t pair_set_samples(const struct pair_set *pairs)
{
    uint64_t count = 0;
    for (struct range next = {0, 0};; count += range_length(next)) {
        const uint64_t from = next.end;
        next = (struct range){RANGE_OPEN, RANGE_OPEN};
        for (size_t i = 0; i < 2 * pairs->block_count; i++) {
            struct range window = i % 2 ? pairs->blocks[i / 2].b : pairs->blocks[i / 2].a;
            window.begin = max_u64(window.begin, from);
            if (!range_is_empty(window) && window.begin < next.begin)
                next = window;
        }
        if (range_is_empty(next))
            return count;
    }
}

struct pair_set *pair_set_create(const struct trace_filter *filter, uint64_t budget,
                                 struct error *error)
{
    static const struct array_ops ops = {.read = read_products, .prepare = prepare_rows};
    struct pair_set *pairs = allocate(1, sizeof *pairs, error);
    if (!pairs)
        return NULL;
    const struct array *source = filter->input->set->traces;
    *pairs = (struct pair_set){
        .base = {.ops = &ops,
                 .name = source->name,
                 .type = VALUE_F64,
                 .sequential = source->sequential,
                 .rows = source->rows,
                 .block_columns = LANES,
                 .scratch_bytes = source->scratch_bytes},
        .set = *filter->input->set,
        .input = *filter->input,
        .filter = filter,
        .budget = budget,
    };
    pairs->set.traces = &pairs->base;
    pairs->set.scale = 1;
    pairs->input.set = &pairs->set;
    pairs->input.step = 1;
    return pairs;
}

const struct input *pair_set_input(const struct pair_set *pairs)
{
    return &pairs->input;
}

void pair_set_rest(struct pair_set *pairs)
{
    buffer_free(&pairs->held);
    pairs->held_rows = (struct range){0};
}

void pair_set_close(struct pair_set *pairs)
{
    if (!pairs)
        return;
    pair_set_rest(pairs);
    free(pairs->means);
    free(pairs->blocks);
    free(pairs);
}
