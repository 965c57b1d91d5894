#include "pass/plan.h"

#include "base/machine.h"
#include "base/text.h"

#define PROCESS_BYTES (20 * MIB) /* the program, its libraries, and rounding to huge pages */
#define THREAD_BYTES (768 * KIB) /* its stack, its peaks and its part of the finish */
#define WIDEST_SECTION 1024
#define WIDEST_PIECE 16384
#define WIDEST_MOMENTS_PANEL 32768 /* without class sums, a wider panel gains nothing */
#define LARGEST_BATCH_BYTES GIB    /* a signal has to wait for the end of one */
#define TALLEST_BATCH 65536
#define LOWEST_SLICE 64

static uint64_t floor_power_of_two(uint64_t value)
{
    return (uint64_t)1 << (63 - __builtin_clzll(value | 1));
}

static uint64_t within(uint64_t value, uint64_t least, uint64_t most)
{
    return floor_power_of_two(max_u64(least, min_u64(value, most)));
}

/* Each class's cells are met once a tile, which outweighs a tile's spilling from L2 until it is
 * about twice that size. */
static uint64_t tile_rows(void)
{
    return within(2 * machine_cache_bytes(2) / TILE_ROW_BYTES, TILE_MAX_ROWS / 2, TILE_MAX_ROWS);
}

/* A read that is still in L2 when it is packed. */
static uint64_t piece_bytes(void)
{
    return within(machine_cache_bytes(2) / 4, 64 * KIB, 512 * KIB);
}

/* What stays in L3, which other cores use too. */
static uint64_t small_batch_bytes(void)
{
    return within(machine_cache_bytes(3) / 4, 2 * MIB, 8 * MIB);
}

static bool has_class_tables(const struct plan_request *request)
{
    for (size_t i = 0; i < request->selection_count; i++) {
        if (request->selections[i].table_count > 0 && !request->selections[i].holds_powers)
            return true;
    }
    return false;
}

static bool is_column_major(const struct array *traces)
{
    return traces->block_columns == 1 && traces->block_rows >= traces->rows;
}

/* The width at which both strips and the file's blocks end, if there is a handy one. */
static uint64_t common_width(const struct array *traces, uint64_t lanes)
{
    if (traces->block_columns >= traces->columns)
        return round_up(traces->columns, lanes);
    if (lanes % traces->block_columns == 0)
        return lanes;
    return traces->block_columns % lanes == 0 ? traces->block_columns : 0;
}

/* Sections must not cut blocks, which would then be read more than once. Nor should a few wide
 * ones make every thread keep its own copy of large sums. */
static uint64_t choose_section(const struct plan *plan, const struct plan_request *request)
{
    const struct array *traces = request->input->set->traces;
    const uint64_t lanes = lane_count(plan->encoding.type);
    const uint64_t width = common_width(traces, lanes);
    bool whole_blocks = is_column_major(traces) || plan->slice_rows % traces->block_rows == 0;
    bool threads_may_drift = is_column_major(traces) || !traces->sequential;
    if (width == 0 || width > WIDEST_SECTION || !whole_blocks || !threads_may_drift)
        return 0;
    bool enough = range_piece_count(plan->samples, width) >= 2 * (uint64_t)request->threads;
    return enough || width <= 4 * lanes ? width : 0;
}

/* A batch that is held whole should be as large as the class sums, which it drags through the
 * cache once. Without those it should stay in L3 itself. */
static uint64_t choose_held_batch(const struct plan *plan, const struct plan_request *request)
{
    const struct array *traces = request->input->set->traces;
    const uint64_t size = lane_size(plan->encoding.type);
    uint64_t width = min_u64(max_u64(range_length(plan->samples), 1), WIDEST_MOMENTS_PANEL);
    uint64_t rows = floor_power_of_two(small_batch_bytes() / (width * size));
    if (has_class_tables(request))
        rows = max_u64(rows, size == 2 ? 2 * TILE_MAX_ROWS : TILE_MAX_ROWS);
    /* A block that two batches share is read twice. */
    bool aligned = traces->block_rows == floor_power_of_two(traces->block_rows);
    while (!is_column_major(traces) && rows < traces->block_rows * (aligned ? 1 : 4))
        rows *= 2;
    return min_u64(max_u64(rows, LOWEST_SLICE), TALLEST_BATCH);
}

static void choose_pieces(struct plan *plan, const struct array *traces)
{
    const uint64_t held_rows = plan->section_samples ? plan->slice_rows : plan->batch_rows;
    const uint64_t lanes = lane_count(plan->encoding.type);
    if (plan->section_samples)
        plan->piece_samples = plan->section_samples;
    else if (traces->block_rows == 1 && traces->block_columns >= traces->columns)
        plan->piece_samples = min_u64(round_up(traces->columns, lanes), WIDEST_PIECE);
    else
        plan->piece_samples = round_up(4 * lanes, traces->block_columns);
    uint64_t rows = piece_bytes() / (plan->piece_samples * value_size(traces->type));
    plan->piece_rows = min_u64(round_up(max_u64(rows, 1), traces->block_rows), held_rows);
}

/* `tallest` bounds the rows held in memory at once; it is lowered until the plan fits. */
static void choose_cuts(struct plan *plan, const struct plan_request *request, uint64_t tallest)
{
    plan->slice_rows = min_u64(tile_rows(), tallest);
    plan->section_samples = choose_section(plan, request);
    uint64_t unit = plan->section_samples ? plan->section_samples : lane_count(plan->encoding.type);
    uint64_t replicas = request->threads / max_u64(range_piece_count(plan->samples, unit), 1);
    replicas = min_u64(replicas, range_piece_count(plan->traces, plan->slice_rows));
    if (request->backend->joins_replicas && lane_is_float(plan->encoding.type))
        replicas = 1; /* or the rounding would depend on which thread came first */
    plan->replicas = (unsigned)max_u64(min_u64(replicas, tallest / LOWEST_SLICE), 1);

    const struct array *traces = request->input->set->traces;
    if (traces->ops->prepare) { /* a batch is one of its blocks, or a part of one */
        plan->slice_rows = min_u64(plan->slice_rows, traces->block_rows);
        plan->batch_rows = plan->slice_rows;
        plan->section_samples = traces->block_columns;
        plan->replicas = 1;
    } else if (plan->section_samples) {
        plan->batch_rows = plan->slice_rows * round_up(32, plan->replicas);
    } else {
        uint64_t rows = min_u64(choose_held_batch(plan, request), tallest);
        plan->slice_rows = min_u64(plan->slice_rows, rows);
        plan->batch_rows = plan->slice_rows * round_up(rows / plan->slice_rows, plan->replicas);
    }
    plan->slice_rows = min_u64(plan->slice_rows, plan->traces.end);
    plan->batch_rows = min_u64(plan->batch_rows, round_up(plan->traces.end, plan->slice_rows));
    choose_pieces(plan, traces);
}

static uint64_t fixed_bytes(const struct plan *plan, const struct plan_request *request)
{
    const struct trace_set *set = request->input->set;
    uint64_t shared = PROCESS_BYTES + request->fixed_bytes + set->traces->index_bytes;
    uint64_t scratch = set->traces->scratch_bytes;
    uint64_t widest_field = 0;
    for (size_t i = 0; i < set->field_count; i++) {
        shared += set->fields[i].values->index_bytes;
        scratch = max_u64(scratch, set->fields[i].values->scratch_bytes);
    }
    for (size_t i = 0; i < request->selection_count; i++) {
        const struct selection *selection = &request->selections[i];
        shared += plan->batch_rows / plan->slice_rows * selection_bytes_per_slice(selection);
        for (size_t t = 0; !selection->holds_powers && t < selection->table_count; t++)
            widest_field = max_u64(widest_field, selection->tables[t].field->values->columns);
    }
    uint64_t piece = plan->piece_rows * plan->piece_samples * value_size(set->traces->type);
    uint64_t tiles = plan->slice_rows * plan->section_samples * lane_size(plan->encoding.type);
    return shared + request->threads *
                        (THREAD_BYTES + scratch + piece + tiles + plan->slice_rows * widest_field);
}

static struct sums_cost total_cost(const struct plan *plan, const struct plan_request *request)
{
    struct sums_cost total = {fixed_bytes(plan, request), request->bytes_per_sample, UINT64_MAX};
    for (size_t i = 0; i < request->selection_count; i++) {
        struct sums_shape shape = plan_sums_shape(plan, &request->selections[i]);
        struct sums_cost cost = request->backend->ops->cost(request->backend, &shape);
        total.fixed_bytes += cost.fixed_bytes;
        total.bytes_per_sample += cost.bytes_per_sample;
        total.most_samples = min_u64(total.most_samples, cost.most_samples);
    }
    if (!plan->section_samples)
        total.bytes_per_sample += plan->batch_rows * lane_size(plan->encoding.type);
    return total;
}

/* As few panels as fit, of about equal width. False, with the least memory, if none does. */
static bool choose_panels(struct plan *plan, const struct plan_request *request)
{
    const uint64_t lanes = lane_count(plan->encoding.type);
    const struct sums_cost cost = total_cost(plan, request);
    const uint64_t fixed = cost.fixed_bytes;
    const uint64_t per_sample = cost.bytes_per_sample;
    uint64_t step = plan->section_samples ? plan->section_samples : lanes;
    plan->memory = step > cost.most_samples ? UINT64_MAX : fixed + step * per_sample;
    if (plan->memory > request->budget)
        return false;

    uint64_t widest = min_u64((request->budget - fixed) / per_sample, cost.most_samples);
    if (plan->section_samples && plan->memory <= request->modest_budget / 2)
        widest = min_u64(widest, (request->modest_budget - fixed) / per_sample);
    if (!has_class_tables(request))
        widest = min_u64(widest, WIDEST_MOMENTS_PANEL);
    uint64_t blocks = common_width(request->input->set->traces, lanes);
    if (range_piece_count(plan->samples, step) * step > widest && blocks > step && blocks <= widest)
        step = blocks;
    uint64_t steps = max_u64(range_piece_count(plan->samples, step), 1);
    plan->panel_origin = round_down(plan->samples.begin, step);
    plan->panel_samples = divide_up(steps, divide_up(steps, widest / step)) * step;
    plan->memory = fixed + plan->panel_samples * per_sample;
    const uint64_t round = plan->slice_rows * plan->replicas;
    const uint64_t rows =
        LARGEST_BATCH_BYTES / (plan->panel_samples * lane_size(plan->encoding.type));
    if (plan->section_samples)
        plan->batch_rows = min_u64(plan->batch_rows, round_up(max_u64(rows, 1), round));
    return true;
}

/* Shards end at whole strips of any lane type. Where strips are few, some shards get none. */
static struct range shard_samples(struct shard shard, struct range samples)
{
    const uint64_t strips = range_piece_count(samples, MAX_LANES);
    const uint64_t origin = round_down(samples.begin, MAX_LANES);
    uint64_t ends[2];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const uint64_t end = origin + strips * (shard.index + i) / shard.count * MAX_LANES;
        ends[i] = min_u64(max_u64(end, samples.begin), samples.end);
    }
    return (struct range){ends[0], ends[1]};
}

bool plan_make(struct plan *plan, const struct plan_request *request, struct encoding encoding,
               struct error *error)
{
    *plan = (struct plan){.encoding = encoding, .traces = request->input->traces};
    for (size_t i = 0; i < request->selection_count; i++)
        plan->samples = range_hull(plan->samples, request->selections[i].samples);
    if (request->shard.count)
        plan->samples = shard_samples(request->shard, plan->samples);

    uint64_t least = UINT64_MAX;
    for (uint64_t tallest = TALLEST_BATCH; tallest >= LOWEST_SLICE; tallest /= 2) {
        choose_cuts(plan, request, tallest);
        if (choose_panels(plan, request))
            return true;
        least = min_u64(least, plan->memory);
    }
    if (least == UINT64_MAX)
        return fail_setting(error, "job.backend",
                            "the device has too little memory for this job; choose another "
                            "device or back end, or split the job");
    return fail_setting(error, "job.memory",
                        "%s of memory is too little for this job on %u threads; set job.memory to "
                        "at least %lluM%s",
                        format_size(request->budget).text, request->threads,
                        (unsigned long long)divide_up(least, MIB),
                        request->threads > 1 ? ", or use fewer threads" : "");
}

uint64_t plan_block_reads(const struct plan *plan, const struct array *traces)
{
    if (traces->block_rows == 1 || is_column_major(traces))
        return 1;
    return divide_up(min_u64(traces->block_rows, range_length(plan->traces)), plan->piece_rows) *
           divide_up(min_u64(traces->block_columns, range_length(plan->samples)),
                     plan->panel_samples);
}

size_t plan_panel_count(const struct plan *plan)
{
    return divide_up(plan->samples.end - plan->panel_origin, plan->panel_samples);
}

struct range plan_panel_from(const struct plan *plan, uint64_t sample)
{
    const uint64_t start =
        plan->panel_origin + round_down(sample - plan->panel_origin, plan->panel_samples);
    return (struct range){sample, min_u64(start + plan->panel_samples, plan->samples.end)};
}

struct sums_shape plan_sums_shape(const struct plan *plan, const struct selection *selection)
{
    struct sums_shape shape = selection_shape(selection);
    shape.type = plan->encoding.type;
    shape.traces = range_length(plan->traces);
    shape.most_strips = plan->panel_samples / lane_count(shape.type);
    shape.slice_rows = plan->slice_rows;
    shape.replicas = plan->replicas;
    return shape;
}
