#include "traces/verify/sample_checks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define STRETCH 256
#define TASK_VALUES 65536
/* Shorter traces than these may be zero or alike by chance: often, and now and then. */
#define FEWEST_SAMPLES 8
#define TELLING_SAMPLES 32
/* Traces are remembered in two generations of up to this many, which takes 48 MiB. */
#define GENERATION_TRACES ((uint64_t)1 << 20)

enum side {
    TOP,
    BOTTOM, /* whose values are negated, so that further out is always higher */
    SIDES
};

/* The two outermost values on one side, and how many samples have each. */
struct extreme {
    double values[2];
    uint64_t counts[2];
};

struct row_summary {
    uint64_t hash;
    bool has_signal;
    struct extreme extremes[SIDES];
};

/* A hash table of traces, at most half full. A hash is never 0. */
struct generation {
    uint64_t *hashes;
    uint32_t *rows;
    uint64_t count;
};

struct sample_checks {
    const struct input *input;
    struct row_summary *summaries;
    struct range rows, columns; /* that are being added */
    const char *values;
    uint64_t task_rows;

    struct generation generations[2]; /* the young one first */
    uint64_t slots, first_twin;
    struct extreme extremes[SIDES];
    struct row_tally zeros, duplicates, outermost[SIDES];
};

static const struct extreme no_extreme = {{-INFINITY, -INFINITY}, {0, 0}};

struct sample_checks *sample_checks_create(const struct input *input, struct error *error)
{
    struct sample_checks *checks = allocate(1, sizeof *checks, error);
    if (!checks)
        return NULL;
    uint64_t traces = range_length(input->traces);
    *checks = (struct sample_checks){.input = input,
                                     .slots = 2 * min_u64(traces + 1, GENERATION_TRACES),
                                     .extremes = {no_extreme, no_extreme}};
    checks->summaries =
        allocate(min_u64(traces, MAX_CHECKED_ROWS), sizeof *checks->summaries, error);
    bool ok = checks->summaries != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(checks->generations); i++) {
        checks->generations[i].hashes = allocate(checks->slots, sizeof(uint64_t), error);
        checks->generations[i].rows = allocate(checks->slots, sizeof(uint32_t), error);
        ok = checks->generations[i].hashes && checks->generations[i].rows;
    }
    if (ok)
        return checks;
    sample_checks_free(checks);
    return NULL;
}

void sample_checks_free(struct sample_checks *checks)
{
    if (!checks)
        return;
    for (size_t i = 0; i < COUNT_OF(checks->generations); i++) {
        free(checks->generations[i].hashes);
        free(checks->generations[i].rows);
    }
    free(checks->summaries);
    free(checks);
}

/* For a given word this is one to one, so traces that differ in a single sample never collide. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t size)
{
    uint64_t lanes[4] = {1, 2, 3, 4};
    uint64_t words[COUNT_OF(lanes)];
    for (size_t done = 0; done < size; done += sizeof words) {
        if (size - done >= sizeof words)
            memcpy(words, bytes + done, sizeof words);
        else
            memcpy(memset(words, 0, sizeof words), bytes + done, size - done);
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            lanes[i] = mix(lanes[i], words[i]);
    }
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        hash = mix(mix(hash, lanes[i]), 0);
    return hash;
}

static void offer(struct extreme *extreme, double value, uint64_t count)
{
    if (value > extreme->values[0])
        *extreme = (struct extreme){{value, extreme->values[0]}, {count, extreme->counts[0]}};
    else if (value == extreme->values[0])
        extreme->counts[0] += count;
    else if (value > extreme->values[1])
        *extreme = (struct extreme){{extreme->values[0], value}, {extreme->counts[0], count}};
    else if (value == extreme->values[1])
        extreme->counts[1] += count;
}

static void summarise_stretch(const struct sample_checks *checks, struct row_summary *summary,
                              const double *values, size_t count)
{
    for (size_t i = 0; !summary->has_signal && i < count; i++)
        summary->has_signal = values[i] != 0;
    double high = fmax(checks->extremes[TOP].values[1], summary->extremes[TOP].values[1]);
    double low = -fmax(checks->extremes[BOTTOM].values[1], summary->extremes[BOTTOM].values[1]);
    for (size_t i = 0; i < count; i++) {
        if (values[i] >= high)
            offer(&summary->extremes[TOP], values[i], 1);
        if (values[i] <= low)
            offer(&summary->extremes[BOTTOM], -values[i], 1);
    }
}

static bool summarise_rows(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker, (void)error;
    const struct sample_checks *checks = context;
    enum value_type type = checks->input->set->traces->type;
    size_t width = range_length(checks->columns);
    struct range places =
        range_piece((struct range){0, range_length(checks->rows)}, checks->task_rows, index);
    for (size_t place = places.begin; place < places.end; place++) {
        struct row_summary *summary = &checks->summaries[place];
        const char *row = checks->values + place * width * value_size(type);
        if (checks->columns.begin == checks->input->samples.begin)
            *summary = (struct row_summary){.extremes = {no_extreme, no_extreme}};
        summary->hash = hash_bytes(summary->hash, row, width * value_size(type));
        for (size_t first = 0; first < width; first += STRETCH) {
            double values[STRETCH];
            size_t count = min_u64(STRETCH, width - first);
            values_widen(row + first * value_size(type), type, count, values);
            summarise_stretch(checks, summary, values, count);
        }
    }
    return true;
}

static uint64_t find_slot(const struct generation *generation, uint64_t slots, uint64_t hash)
{
    uint64_t slot = (hash >> 32) * slots >> 32;
    while (generation->hashes[slot] && generation->hashes[slot] != hash)
        slot = (slot + 1) % slots;
    return slot;
}

static void look_for_twin(struct sample_checks *checks, uint64_t row, uint64_t hash)
{
    struct generation *young = &checks->generations[0];
    struct generation *old = &checks->generations[1];
    if (young->count == GENERATION_TRACES) {
        struct generation emptied = {memset(old->hashes, 0, checks->slots * sizeof hash), old->rows,
                                     0};
        *old = *young;
        *young = emptied;
    }
    uint64_t slot = find_slot(young, checks->slots, hash);
    const struct generation *home = young->hashes[slot] || !old->count ? young : old;
    uint64_t place = find_slot(home, checks->slots, hash);
    if (home->hashes[place]) {
        if (!checks->duplicates.count)
            checks->first_twin = home->rows[place];
        tally_row(&checks->duplicates, row);
    }
    if (!young->hashes[slot]) {
        young->hashes[slot] = hash;
        young->rows[slot] = (uint32_t)row;
        young->count++;
    }
}

static void count_row(struct sample_checks *checks, uint64_t row, const struct row_summary *summary)
{
    if (!summary->has_signal) {
        tally_row(&checks->zeros, row);
        return;
    }
    look_for_twin(checks, row, summary->hash ? summary->hash : 1);
    for (enum side side = TOP; side < SIDES; side++) {
        const struct extreme *own = &summary->extremes[side];
        struct extreme *all = &checks->extremes[side];
        if (own->values[0] > all->values[0])
            checks->outermost[side].count = checks->outermost[side].range_count = 0;
        if (own->counts[0] && own->values[0] >= all->values[0])
            tally_row(&checks->outermost[side], row);
        for (size_t i = 0; i < COUNT_OF(own->values); i++)
            offer(all, own->values[i], own->counts[i]);
    }
}

bool sample_checks_add(struct sample_checks *checks, struct range rows, struct range columns,
                       const void *values, struct pool *pool, struct error *error)
{
    checks->rows = rows;
    checks->columns = columns;
    checks->values = values;
    checks->task_rows = 1 + TASK_VALUES / max_u64(1, range_length(columns));
    if (!pool_run(pool, divide_up(range_length(rows), checks->task_rows), summarise_rows, checks,
                  error))
        return false;
    for (uint64_t row = rows.begin; columns.end == checks->input->samples.end && row < rows.end;
         row++)
        count_row(checks, row, &checks->summaries[row - rows.begin]);
    return true;
}

/* Negated at the bottom, like the extremes. */
static double limit_of(enum value_type type, enum side side)
{
    if (value_is_float(type))
        return INFINITY;
    double span = ldexp(1, 8 * (int)value_size(type) - value_is_signed(type));
    return side == TOP ? span - 1 : value_is_signed(type) ? span : 0;
}

/* Few files tell the ADC's range. But noise thins out towards its ends, while clipping piles up. */
static bool report_clipping(const struct sample_checks *checks, enum side side,
                            struct findings *findings, struct error *error)
{
    const struct extreme *extreme = &checks->extremes[side];
    bool at_limit = extreme->values[0] == limit_of(checks->input->set->traces->type, side);
    bool piles_up = extreme->counts[1] && extreme->counts[0] >= 2 * extreme->counts[1] + 6;
    char symptom[128] = "";
    text_append(symptom, sizeof symptom, "%" PRIu64 " sample%s clipped at the stored value %.9g",
                extreme->counts[0], extreme->counts[0] == 1 ? " seems" : "s seem",
                side == TOP ? extreme->values[0] : -extreme->values[0]);
    struct diagnosis diagnosis = {"clipping", symptom,
                                  "lower the gain if those samples are the ones that leak", true};
    return !(at_limit || piles_up) ||
           report_rows(findings, diagnosis, &checks->outermost[side], error);
}

bool sample_checks_report(const struct sample_checks *checks, struct findings *findings,
                          struct error *error)
{
    uint64_t samples = range_length(checks->input->samples);
    bool by_chance = samples < TELLING_SAMPLES;
    struct diagnosis zeros = {"zero_traces", "every sample is zero",
                              "such traces were probably never captured", by_chance};
    char advice[160] = "";
    text_append(advice, sizeof advice,
                "the first is a copy of trace %" PRIu64 ". Unless they are simulated without "
                "noise, the scope missed a trigger or a part was added twice",
                checks->first_twin);
    struct diagnosis duplicates = {"duplicate_traces", "the samples duplicate an earlier trace",
                                   advice, by_chance};
    return (samples < FEWEST_SAMPLES ||
            (report_rows(findings, zeros, &checks->zeros, error) &&
             report_rows(findings, duplicates, &checks->duplicates, error))) &&
           report_clipping(checks, TOP, findings, error) &&
           report_clipping(checks, BOTTOM, findings, error);
}
