/* A stage rounds each guess's lost likelihood up to whole steps, and takes the keys that cost at
 * most STAGE_COST of them. The next stage doubles the step, so the rounding stays small beside the
 * likelihood lost, at any scale. A band is a range of costs within a stage.
 *
 * A band is listed by a depth-first walk over the parts, in which counts of keys by cost prune
 * empty branches and skip to any place. For each depth the cheapest ways to finish a key, its
 * tails, are listed beforehand by cost, so a branch with little left to spend ends at once in a
 * run. */
#include "keys/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "keys/histogram.h"

#define STAGE_COST_LOG2 11
#define STAGE_COST (1 << STAGE_COST_LOG2)
#define BINS (STAGE_COST + 1)
/* A band of several costs holds at most this share of the keys before it. Narrower bands would
 * mean a walk that is mostly dead ends. */
#define BAND_SHARE (1.0 / 32)
#define MAX_TAILS 8192

/* A part's guesses within the stage's reach. */
struct level {
    size_t part, count;
    uint32_t costs[MAX_GUESSES];
    uint32_t earlier_costs[MAX_GUESSES]; /* in the stage before */
};

struct tail {
    candidate parts;
    uint32_t cost, earlier_cost;
};

struct key_order {
    size_t part_count;
    struct sorted_part sorted[MAX_KEY_PARTS];
    double total;

    int first_exponent, exponent; /* the step is 2^exponent */
    struct level levels[MAX_KEY_PARTS];
    /* How many combinations of the levels from [l] on cost at most [c]. A count is exact below
     * 2^53, and a larger one is only ever found to be more than is wanted. */
    double within[MAX_KEY_PARTS + 1][BINS];

    int64_t band_above, band_up_to;        /* its costs */
    size_t tail_capacity;                  /* for each level; 0 if the stage has no tails yet */
    int64_t tail_reach[MAX_KEY_PARTS + 1]; /* the cost up to which a level's tails are listed */
    struct tail tails[];
};

/* A choice of guesses for some levels. */
struct branch {
    size_t level;
    int64_t cost;
    uint32_t earlier_cost;
};

static double count_within(const struct key_order *order, size_t level, int64_t cost)
{
    return cost < 0 ? 0 : order->within[level][cost];
}

static void fill_level(struct key_order *order, size_t part)
{
    const struct sorted_part *sorted = &order->sorted[part];
    struct level *level = &order->levels[part];
    level->part = part;
    for (level->count = 0; level->count < sorted->count; level->count++) {
        double lost = sorted->scores[0] - sorted->scores[level->count];
        double cost = steps_in(lost, order->exponent);
        if (cost > STAGE_COST)
            break;
        level->costs[level->count] = (uint32_t)cost;
        level->earlier_costs[level->count] = order->exponent == order->first_exponent
                                                 ? STAGE_COST + 1
                                                 : (uint32_t)steps_in(lost, order->exponent - 1);
    }
}

/* The least certain parts go last, which makes for few branches and long runs. */
static int fewer_guesses_first(const void *left, const void *right)
{
    const struct level *a = left;
    const struct level *b = right;
    return a->count != b->count ? (int)a->count - (int)b->count : (int)a->part - (int)b->part;
}

static void begin_stage(struct key_order *order, int exponent)
{
    order->exponent = exponent;
    for (size_t part = 0; part < order->part_count; part++)
        fill_level(order, part);
    qsort(order->levels, order->part_count, sizeof *order->levels, fewer_guesses_first);
    for (size_t level = order->part_count; level-- > 0;)
        add_part(order->within[level + 1], order->levels[level].costs, order->levels[level].count,
                 BINS, order->within[level]);
    order->tail_capacity = 0;
    /* A key costs at most twice as much with half the step, so the stage before had these. */
    order->band_up_to = exponent == order->first_exponent ? -1 : STAGE_COST / 2;
}

/* It grows now and then, and stays small beside the work already done. */
static size_t tail_capacity(double keys_before)
{
    size_t capacity = MAX_GUESSES;
    while (capacity < MAX_TAILS && (double)capacity * 1024 <= keys_before)
        capacity *= 2;
    return capacity;
}

/* From the next level's tails, by a counting sort. */
static void list_tails(struct key_order *order, size_t depth)
{
    int64_t reach = order->tail_reach[depth + 1];
    while (count_within(order, depth, reach) > (double)order->tail_capacity)
        reach--;
    order->tail_reach[depth] = reach;
    uint32_t places[BINS];
    for (int64_t cost = 0; cost <= reach; cost++)
        places[cost] = (uint32_t)count_within(order, depth, cost - 1);

    const struct level *level = &order->levels[depth];
    struct tail *tails = order->tails + depth * order->tail_capacity;
    const struct tail *shorter = tails + order->tail_capacity;
    for (size_t i = 0; i < level->count; i++) {
        size_t count = (size_t)count_within(order, depth + 1, reach - level->costs[i]);
        for (const struct tail *rest = shorter; rest < shorter + count; rest++) {
            struct tail *tail = &tails[places[rest->cost + level->costs[i]]++];
            *tail = *rest;
            tail->parts[level->part] = order->sorted[level->part].guesses[i];
            tail->cost += level->costs[i];
            tail->earlier_cost += level->earlier_costs[i];
        }
    }
}

static void update_tails(struct key_order *order, size_t capacity)
{
    if (capacity == order->tail_capacity)
        return;
    order->tail_capacity = capacity;
    order->tails[order->part_count * capacity] = (struct tail){0};
    order->tail_reach[order->part_count] = STAGE_COST;
    for (size_t depth = order->part_count; depth-- > 0;)
        list_tails(order, depth);
}

uint64_t order_next_band(struct key_order *order)
{
    while (count_within(order, 0, order->band_up_to) == order->within[0][STAGE_COST]) {
        if (order->within[0][STAGE_COST] == order->total)
            return 0;
        begin_stage(order, order->exponent + 1);
    }
    const double *within = order->within[0];
    double before = count_within(order, 0, order->band_up_to);
    int64_t cost = order->band_up_to + 1;
    while (within[cost] == before)
        cost++;
    while (cost < STAGE_COST && within[cost + 1] - before <= before * BAND_SHARE)
        cost++;
    order->band_above = order->band_up_to;
    order->band_up_to = cost;
    update_tails(order, tail_capacity(before));
    /* No more places are empty than candidates went before, so this leaves enough for any limit. */
    return (uint64_t)fmin(within[cost] - before, 2.0 * MAX_ENUMERATION);
}

struct walk {
    const struct key_order *order;
    uint64_t to_skip, to_list; /* places */
    candidate_sink *sink;
    void *context;
    candidate parts;
    size_t batch_count;
    candidate batch[MAX_BATCH];
};

static void pass_batch(struct walk *walk)
{
    if (!walk->sink(walk->context, (const candidate *)walk->batch, walk->batch_count))
        walk->to_list = 0;
    walk->batch_count = 0;
}

static void list_run(struct walk *walk, struct branch branch)
{
    const struct key_order *order = walk->order;
    size_t first = (size_t)count_within(order, branch.level, order->band_above - branch.cost);
    size_t end = (size_t)count_within(order, branch.level, order->band_up_to - branch.cost);
    first += walk->to_skip;
    walk->to_skip = 0;
    const struct tail *tails = order->tails + branch.level * order->tail_capacity;
    for (size_t i = first; i < end && walk->to_list; i++) {
        const struct tail *tail = &tails[i];
        walk->to_list--;
        if (branch.earlier_cost + tail->earlier_cost <= STAGE_COST)
            continue;
        candidate joined;
        for (size_t part = 0; part < MAX_KEY_PARTS; part++)
            joined[part] = walk->parts[part] | tail->parts[part];
        memcpy(walk->batch[walk->batch_count++], joined, sizeof joined);
        if (walk->batch_count == MAX_BATCH)
            pass_batch(walk);
    }
}

static void list_branch(struct walk *walk, struct branch branch)
{
    const struct key_order *order = walk->order;
    int64_t most = order->band_up_to - branch.cost;
    if (most <= order->tail_reach[branch.level]) {
        list_run(walk, branch);
        return;
    }
    int64_t too_little = order->band_above - branch.cost;
    const struct level *level = &order->levels[branch.level];
    const double *within = order->within[branch.level + 1];
    for (size_t i = 0; i < level->count && level->costs[i] <= most; i++) {
        int64_t cost = level->costs[i];
        double places = within[most - cost] - (cost > too_little ? 0 : within[too_little - cost]);
        if (places == 0)
            continue;
        if (places <= (double)walk->to_skip) {
            walk->to_skip -= (uint64_t)places;
            continue;
        }
        walk->parts[level->part] = order->sorted[level->part].guesses[i];
        list_branch(walk, (struct branch){branch.level + 1, branch.cost + cost,
                                          branch.earlier_cost + level->earlier_costs[i]});
        if (!walk->to_list)
            break;
    }
    walk->parts[level->part] = 0;
}

void order_list(const struct key_order *order, uint64_t first, uint64_t count, candidate_sink *sink,
                void *context)
{
    struct walk walk = {
        .order = order, .to_skip = first, .to_list = count, .sink = sink, .context = context};
    list_branch(&walk, (struct branch){0});
    if (walk.batch_count)
        pass_batch(&walk);
}

/* The step with which the smallest loss of all just fits into a stage. */
static int finest_exponent(const struct key_order *order)
{
    double smallest = INFINITY;
    for (const struct sorted_part *part = order->sorted; part < order->sorted + order->part_count;
         part++)
        for (size_t i = 1; i < part->count; i++)
            if (part->scores[i] < part->scores[0])
                smallest = fmin(smallest, part->scores[0] - part->scores[i]);
    return isinf(smallest) ? 0 : ilogb(smallest) + 1 - STAGE_COST_LOG2;
}

uint64_t order_bytes(uint64_t limit)
{
    size_t tails = MAX_KEY_PARTS * tail_capacity((double)limit) + 1;
    return sizeof(struct key_order) + tails * sizeof(struct tail);
}

struct key_order *order_create(const struct likelihoods *likelihoods, uint64_t limit,
                               struct error *error)
{
    struct key_order *order = allocate(1, order_bytes(limit), error);
    if (!order)
        return NULL;
    order->part_count = likelihoods->part_count;
    order->total = 1;
    for (size_t part = 0; part < order->part_count; part++) {
        sort_part(likelihoods, part, &order->sorted[part]);
        order->total *= (double)order->sorted[part].count;
    }
    for (size_t cost = 0; cost < BINS; cost++)
        order->within[order->part_count][cost] = 1;
    order->first_exponent = finest_exponent(order);
    begin_stage(order, order->first_exponent);
    return order;
}

void order_destroy(struct key_order *order)
{
    free(order);
}

double order_total(const struct key_order *order)
{
    return order->total;
}
