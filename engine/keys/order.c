/* A stage rounds each guess's lost likelihood up to whole steps, and takes the keys that cost at
 * most STAGE_COST of them. The next stage doubles the step, so the rounding stays small beside the
 * likelihood lost, at any scale. A band is a range of costs within a stage.
 *
 * A band is listed by a depth-first walk over the parts, in which counts of keys by cost prune
 * empty branches and skip to any place. The last parts, the tail, are combined beforehand and
 * sorted by cost, so that each branch ends in a run of candidates. */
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
#define MAX_TAIL 65536

/* A part's guesses within the stage's reach. */
struct level {
    size_t part, count;
    uint32_t costs[MAX_GUESSES];
    uint32_t earlier_costs[MAX_GUESSES]; /* in the stage before */
};

struct tail_entry {
    candidate parts;
    uint32_t earlier_cost;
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

    int64_t band_above, band_up_to; /* its costs */
    size_t tail_level;
    size_t tail_ends[BINS]; /* of each cost's entries, as far as they are filled */
    struct tail_entry tail[];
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

static double count_in_band(const struct key_order *order, struct branch branch)
{
    return count_within(order, branch.level, order->band_up_to - branch.cost) -
           count_within(order, branch.level, order->band_above - branch.cost);
}

/* Takes the ith guess of the branch's next level, unless it costs more than the band allows. */
static inline bool choose(const struct key_order *order, struct branch branch, size_t i,
                          uint8_t *parts, struct branch *child)
{
    const struct level *level = &order->levels[branch.level];
    if (i == level->count || branch.cost + level->costs[i] > order->band_up_to)
        return false;
    parts[level->part] = order->sorted[level->part].guesses[i];
    *child = (struct branch){branch.level + 1, branch.cost + level->costs[i],
                             branch.earlier_cost + level->earlier_costs[i]};
    return true;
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
    /* A key costs at most twice as much with half the step, so the stage before had these. */
    order->band_up_to = exponent == order->first_exponent ? -1 : STAGE_COST / 2;
}

/* Large enough to pay, and small beside the band that it is built for. */
static size_t tail_capacity(double keys_before)
{
    return (size_t)fmin(MAX_TAIL, MAX_GUESSES + keys_before * BAND_SHARE / 8);
}

static void fill_tail(struct key_order *order, struct branch branch, uint8_t *parts)
{
    if (branch.level == order->part_count) {
        struct tail_entry *entry = &order->tail[order->tail_ends[branch.cost]++];
        memcpy(entry->parts, parts, sizeof entry->parts);
        entry->earlier_cost = branch.earlier_cost;
        return;
    }
    struct branch child;
    for (size_t i = 0; choose(order, branch, i, parts, &child); i++)
        fill_tail(order, child, parts);
}

static void build_tail(struct key_order *order)
{
    double capacity = (double)tail_capacity(count_within(order, 0, order->band_above));
    order->tail_level = 0;
    while (count_within(order, order->tail_level, order->band_up_to) > capacity)
        order->tail_level++;
    for (int64_t cost = 0; cost <= order->band_up_to; cost++)
        order->tail_ends[cost] = (size_t)count_within(order, order->tail_level, cost - 1);
    fill_tail(order, (struct branch){.level = order->tail_level}, (candidate){0});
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
    build_tail(order);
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
    candidate head;
    memcpy(head, walk->parts, sizeof head);
    for (size_t i = first; i < end && walk->to_list; i++) {
        const struct tail_entry *entry = &order->tail[i];
        walk->to_list--;
        if (branch.earlier_cost + entry->earlier_cost <= STAGE_COST)
            continue;
        candidate joined;
        for (size_t part = 0; part < MAX_KEY_PARTS; part++)
            joined[part] = head[part] | entry->parts[part];
        memcpy(walk->batch[walk->batch_count++], joined, sizeof joined);
        if (walk->batch_count == MAX_BATCH)
            pass_batch(walk);
    }
}

static void list_branch(struct walk *walk, struct branch branch)
{
    if (branch.level == walk->order->tail_level) {
        list_run(walk, branch);
        return;
    }
    struct branch child;
    for (size_t i = 0; walk->to_list && choose(walk->order, branch, i, walk->parts, &child); i++) {
        double places = count_in_band(walk->order, child);
        if (places > (double)walk->to_skip)
            list_branch(walk, child);
        else
            walk->to_skip -= (uint64_t)places;
    }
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
    return sizeof(struct key_order) + tail_capacity((double)limit) * sizeof(struct tail_entry);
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
