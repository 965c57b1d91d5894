/* How much of each sample's variance the classes of a byte explain.
 *
 *     NICV = between / total          SNR = between / (total - between)
 *
 * where `between` is the variance of the class means, each weighted by its count. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyses/intermediate.h"
#include "analyses/normal.h"
#include "base/text.h"

#define MOST_BYTES 256
#define MOST_POINTS 100
#define LEAST_UNEXPLAINED 1e-12 /* of the variance: keeps the SNR of noiseless traces finite */

struct snr {
    struct analysis base;
    struct intermediate value;
    /* Where the target follows from a text byte, that byte's sums serve, with classes joined. */
    bool joins_classes;
    uint8_t joined[AES_BLOCK][CLASSES];
    size_t count, bytes[MOST_BYTES], tables[MOST_BYTES];
    struct buffer room; /* a table for each thread */
};

static const struct field *find_classes(struct snr *snr, struct error *error)
{
    const struct analysis *analysis = &snr->base;
    const struct snr_config *config = &analysis->config->snr;
    const struct field *field = trace_set_field(analysis->input->set, config->target);
    if (!field && intermediate_model(config->target)) {
        if (!intermediate_open(&snr->value, analysis, "target", config->target, config->bit,
                               error) ||
            !intermediate_tabulate(&snr->value, analysis->input, &snr->joins_classes, snr->joined,
                                   error))
            return NULL;
        return snr->joins_classes ? snr->value.text : &snr->value.field;
    }
    if (field && !config->bit.given)
        return field;
    if (field)
        error_set(error, ERROR_INPUT, NULL,
                  "this has no effect unless `target` ends in _bit; remove it");
    else
        error_set(error, ERROR_INPUT, NULL,
                  "%s has no field \"%.60s\", and that is no model such as sbox_value; `tracemill "
                  "info` shows the fields",
                  analysis->input->set->path, config->target);
    analysis_blame(analysis, field ? "bit" : "target", error);
    return NULL;
}

static bool open_snr(struct analysis *analysis, struct error *error)
{
    struct snr *snr = (struct snr *)analysis;
    const struct snr_config *config = &analysis->config->snr;
    const struct field *classes = find_classes(snr, error);
    struct range *samples = &analysis->arrays.samples;
    *samples = analysis->input->samples;
    if (!classes || !analysis_resolve_window(analysis, &config->samples, "samples", samples, error))
        return false;
    const uint64_t width = classes->values->columns;
    for (size_t byte = 0; byte < MAX_FIELD_WIDTH; byte++) {
        if (byte >= width && (config->bytes.listed[byte] || byte == config->bytes.all_from))
            return fail_key(analysis, "bytes", error,
                            "%s has %" PRIu64 " bytes, so there is no byte %zu", config->target,
                            width, byte);
        if (byte >= width || !byte_list_has(&config->bytes, byte))
            continue;
        if (snr->count == MOST_BYTES)
            return fail_key(analysis, NULL, error, "choose up to %d bytes with `bytes`",
                            MOST_BYTES);
        snr->bytes[snr->count] = byte;
        if (!selection_want_classes(analysis->selection, classes, byte, NO_PARTNER, *samples,
                                    &snr->tables[snr->count++], error))
            return false;
    }
    analysis->arrays.rows = 2 * snr->count; /* the SNR of each byte, then its NICV */
    return true;
}

static size_t class_of(const struct snr *snr, size_t row, size_t value)
{
    return snr->joins_classes ? snr->joined[snr->bytes[row]][value] : value;
}

/* Returns how many classes have any trace. */
static size_t count_classes(const struct snr *snr, size_t row, double counts[CLASSES])
{
    size_t occupied = 0;
    memset(counts, 0, CLASSES * sizeof *counts);
    for (size_t v = 0; v < CLASSES; v++)
        counts[class_of(snr, row, v)] +=
            (double)snr->base.selection->tables[snr->tables[row]].counts[v];
    for (size_t c = 0; c < CLASSES; c++)
        occupied += counts[c] > 0;
    return occupied;
}

/* The sums of one class's distances from the shift. Integers are centred before they are rounded.
 * Unused lanes may wrap. */
static void add_deviations(const void *cells, enum lane_type type, uint64_t count,
                           const double *shifts, double *out)
{
    for (size_t lane = 0; lane < lane_count(type); lane++) {
        out[lane] += lane_is_float(type)
                         ? ((const double *)cells)[lane] - (double)count * shifts[lane]
                         : (double)(int64_t)(((const uint64_t *)cells)[lane] -
                                             count * (uint64_t)(int64_t)shifts[lane]);
    }
}

static bool finish_strip(void *context, size_t task, unsigned worker, struct error *error)
{
    struct snr *snr = context;
    const struct selection *selection = snr->base.selection;
    struct sums *sums = selection->sums;
    const size_t row = task % snr->count;
    const size_t lanes = lane_count(sums->shape.type);
    const struct range samples =
        range_overlap(sums_strip(sums, task / snr->count), snr->base.arrays.samples);
    if (range_is_empty(samples))
        return true;
    int64_t *cells = (int64_t *)snr->room.data + 2 * CLASSES * MAX_LANES * worker;
    double *deviations = memset(cells + CLASSES * MAX_LANES, 0, CLASSES * lanes * sizeof(double));
    if (!sums->ops->export_table(sums, task / snr->count, snr->tables[row], cells, error))
        return false;
    double shifts[MAX_LANES] = {0};
    for (uint64_t sample = samples.begin; sample < samples.end; sample++)
        shifts[sample % lanes] = sums_summary(sums, sample)->shift;
    for (size_t v = 0; v < CLASSES; v++)
        add_deviations(cells + v * lanes, sums->shape.type,
                       selection->tables[snr->tables[row]].counts[v], shifts,
                       deviations + class_of(snr, row, v) * lanes);

    double counts[CLASSES];
    double squares[MAX_LANES] = {0};
    const bool has_classes = count_classes(snr, row, counts) > 1;
    for (size_t c = 0; c < CLASSES; c++) {
        const double weight = counts[c] > 0 ? 1 / counts[c] : 0;
        for (size_t lane = 0; lane < lanes; lane++)
            squares[lane] += deviations[c * lanes + lane] * deviations[c * lanes + lane] * weight;
    }
    for (uint64_t sample = samples.begin; has_classes && sample < samples.end; sample++) {
        const struct column_summary *column = sums_summary(sums, sample);
        if (column->state != COLUMN_VARIES)
            continue;
        const double between = (double)selection->traces * squares[sample % lanes] -
                               column->residual * column->residual;
        const double share = fmin(fmax(between / column->spread, 0), 1);
        const size_t place = sample - sums->panel.begin;
        sample_arrays_row(&snr->base.arrays, row)[place] =
            share / fmax(1 - share, LEAST_UNEXPLAINED);
        sample_arrays_row(&snr->base.arrays, snr->count + row)[place] = share;
    }
    return true;
}

static bool finish_snr_panel(struct analysis *analysis, struct range samples, bool again,
                             struct error *error)
{
    (void)samples, (void)again;
    struct snr *snr = (struct snr *)analysis;
    const size_t bytes = pool_size(analysis->pool) * sizeof(double[2][CLASSES][MAX_LANES]);
    bool ok = buffer_reserve(&snr->room, bytes, error) &&
              pool_run(analysis->pool, sums_strip_count(analysis->selection->sums) * snr->count,
                       finish_strip, snr, error);
    buffer_free(&snr->room);
    return ok;
}

struct points {
    size_t count, most;
    double values[MOST_POINTS + 1];
    uint64_t samples[MOST_POINTS + 1];
};

static void offer_point(struct points *points, double value, uint64_t sample)
{
    size_t place = points->count;
    for (; place > 0 && points->values[place - 1] < value; place--) {
        points->values[place] = points->values[place - 1];
        points->samples[place] = points->samples[place - 1];
    }
    points->values[place] = value;
    points->samples[place] = sample;
    points->count = min_u64(points->count + 1, points->most);
}

/* Only the tops of peaks, since their flanks say the same again. */
static bool find_points(const struct sample_arrays *arrays, size_t row, struct points *points,
                        struct error *error)
{
    double values[SAMPLES_AT_ONCE];
    double last = 0;
    bool rising = false;
    for (size_t i = 0; i < range_piece_count(arrays->samples, SAMPLES_AT_ONCE); i++) {
        const struct range part = range_piece(arrays->samples, SAMPLES_AT_ONCE, i);
        if (!sample_arrays_read(arrays, row, part, values, error))
            return false;
        for (size_t j = 0; j < range_length(part); j++) {
            const double value = isnan(values[j]) ? 0 : values[j];
            if (rising && value <= last)
                offer_point(points, last, part.begin + j - 1);
            rising = value > last;
            last = value;
        }
    }
    if (rising)
        offer_point(points, last, arrays->samples.end - 1);
    return true;
}

/* What noise reaches once in 1,000 such jobs. (n - k) / (k - 1) times its SNR follows Fisher's F,
 * whose cube root is nearly normal (Paulson). */
static double noise_threshold(const struct snr *snr, double classes, double traces)
{
    const double z = normal_threshold(2e-3 / (double)(snr->count * snr->base.arrays.used));
    const double a = 2 / (9 * (classes - 1));
    const double b = 2 / (9 * (traces - classes));
    const double spread = sqrt(a * (1 - b) * (1 - b) + b * (1 - a) * (1 - a) - a * b * z * z);
    const double root = ((1 - a) * (1 - b) + z * spread) / ((1 - b) * (1 - b) - b * z * z);
    return root > 0 ? root * root * root * (classes - 1) / (traces - classes) : NAN;
}

static json_t *describe_byte(const struct snr *snr, size_t row, struct error *error)
{
    const struct analysis *analysis = &snr->base;
    struct points points = {.most = min_u64(analysis->config->snr.points, MOST_POINTS)};
    double counts[CLASSES];
    const double classes = (double)count_classes(snr, row, counts);
    const double traces = (double)analysis->selection->traces;
    if (!find_points(&analysis->arrays, row, &points, error) ||
        (traces < 2 * classes &&
         !warnings_add(analysis->warnings, error,
                       "%s: there are under two traces to a class, so noise passes for signal; "
                       "use more traces, or a target with fewer values",
                       analysis->config->name)) ||
        (classes < 2 &&
         !warnings_add(analysis->warnings, error,
                       "%s: %s has a byte that is the same in every trace, and no SNR",
                       analysis->config->name, analysis->config->snr.target)))
        return NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < points.count; i++)
        json_array_append_new(
            list,
            json_pack("{sI sf sf}", "sample",
                      (json_int_t)points.samples[i] * (json_int_t)analysis->arrays.step, "snr",
                      points.values[i], "nicv", points.values[i] / (1 + points.values[i])));
    json_t *best = json_array_get(list, 0);
    return json_pack("{sI sO? sO? sO? sI so so so}", "byte", (json_int_t)snr->bytes[row], "snr",
                     json_object_get(best, "snr"), "nicv", json_object_get(best, "nicv"), "sample",
                     json_object_get(best, "sample"), "classes", (json_int_t)classes, "noise_snr",
                     json_finite((classes - 1) / (traces - classes)), "threshold",
                     json_finite(noise_threshold(snr, classes, traces)), "points", list);
}

static bool conclude_snr(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                         struct error *error)
{
    const struct snr *snr = (struct snr *)analysis;
    const struct sample_arrays *arrays = &analysis->arrays;
    const uint64_t count = snr->count;
    json_t *bytes = json_array();
    json_object_set_new(result, "target", json_text(analysis->config->snr.target));
    json_object_set_new(result, "bytes", bytes);
    for (size_t row = 0; row < count; row++) {
        if (json_array_append_new(bytes, describe_byte(snr, row, error)) != 0)
            return false;
    }
    return sample_arrays_write_matrix(arrays, (struct range){0, count}, "snr", npz, error) &&
           sample_arrays_write_matrix(arrays, (struct range){count, 2 * count}, "nicv", npz,
                                      error) &&
           sample_arrays_write_axis(arrays, "sample", npz, error) &&
           npz_begin_array(npz, "byte", VALUE_I64, 1, &count, error) &&
           npz_write(npz, snr->bytes, count, error);
}

const struct analysis_ops snr_analysis = {
    .kind = "snr",
    .size = sizeof(struct snr),
    .open = open_snr,
    .finish_panel = finish_snr_panel,
    .conclude = conclude_snr,
};
