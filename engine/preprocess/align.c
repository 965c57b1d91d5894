#include "preprocess/align.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"
#include "preprocess/matcher.h"
#include "preprocess/stage.h"

const char *const align_method_names[] = {"sad", "xcorr", NULL};

bool align_open(struct alignment *alignment, const struct align_config *config,
                const struct input *input, struct range valid, struct error *error)
{
    struct range window = config->window;
    const uint64_t reach = config->max_shift / input->step;
    if (!fit_range(&window, input_stored_range(input, valid), "samples", "align.window", error))
        return false;
    window = input_columns_of(input, window);
    *alignment = (struct alignment){
        .reference = config->reference.given ? config->reference.value : input->traces.begin,
        .window = window,
        .stretch = range_overlap(
            valid, (struct range){window.begin - min_u64(reach, window.begin), window.end + reach}),
    };
    if (alignment->reference >= input->trace_count)
        return fail_setting(error, "align.reference",
                            "there is no trace %" PRIu64 "; choose one below %" PRIu64,
                            alignment->reference, input->trace_count);
    if (range_length(window) < 2 || range_equals(window, alignment->stretch))
        return fail_setting(error, reach ? "align.window" : "align.max_shift",
                            "this leaves no shift to try; the window needs two samples and room "
                            "to move, and max_shift at least filter.decimate");
    return true;
}

struct shifter {
    struct stage base;
    struct range traces;
    survey_note *notes;
    int64_t least, most;
};

/* A trace that is not used may have a shift that reaches outside. */
static int64_t shift_of(const struct shifter *shifter, uint64_t trace)
{
    const int64_t shift = range_contains(shifter->traces, trace)
                              ? (int64_t)shifter->notes[trace - shifter->traces.begin][0]
                              : 0;
    return shift < shifter->least ? shifter->least : shift > shifter->most ? shifter->most : shift;
}

static struct range needs(const struct stage *stage, struct range rows, struct range columns)
{
    (void)rows;
    const struct shifter *shifter = (const struct shifter *)stage;
    return (struct range){columns.begin + (uint64_t)shifter->least,
                          columns.end + (uint64_t)shifter->most};
}

static void make(const struct stage *stage, uint64_t trace, const void *row, struct range held,
                 struct range columns, void *out, double *work) // NOLINT: a stage's signature
{
    (void)work;
    const size_t size = value_size(stage->base.type);
    const uint64_t first = columns.begin + (uint64_t)shift_of((const struct shifter *)stage, trace);
    memcpy(out, (const char *)row + (first - held.begin) * size, range_length(columns) * size);
}

static bool find_shifts(const struct alignment *alignment, const struct align_config *config,
                        struct survey_setting *setting, survey_note *notes, struct error *error)
{
    struct array *traces = setting->input->set->traces;
    const size_t length = range_length(alignment->window);
    const size_t size = length * value_size(traces->type);
    struct read_scratch scratch = {0};
    void *pattern = allocate(size, 1, error);
    bool ok = pattern &&
              array_read(traces, (struct range){alignment->reference, alignment->reference + 1},
                         alignment->window, pattern, &scratch, error);
    struct matcher *matcher =
        ok ? matcher_create(pattern, traces->type, length,
                            range_length(alignment->stretch) - length + 1,
                            alignment->window.begin - alignment->stretch.begin, config->method,
                            pool_size(setting->pool), error)
           : NULL;
    ok = matcher && survey_run(&(struct survey){"align", alignment->stretch,
                                                kernels_best()->crc32c(0, pattern, size),
                                                matcher_measure, matcher},
                               setting, notes, error);
    matcher_free(matcher);
    read_scratch_free(&scratch);
    free(pattern);
    return ok;
}

static bool accept_traces(struct alignment *alignment, double least_correlation,
                          struct input *input, const struct survey_setting *setting,
                          survey_note *notes, struct error *error)
{
    bool *counts = allocate(range_length(input->traces), sizeof *counts, error);
    bool ok = counts && survey_counts(setting, counts, error);
    alignment->least = INT64_MAX;
    alignment->most = INT64_MIN;
    for (uint64_t trace = input->traces.begin, i = 0; ok && trace < input->traces.end;
         trace++, i++) {
        const int64_t shift = (int64_t)notes[i][0];
        if (counts[i] &&
            (isnan(notes[i][1]) || (least_correlation > 0 && notes[i][1] < least_correlation))) {
            input->rejected[trace / 8] |= (uint8_t)(1U << trace % 8);
        } else if (counts[i]) {
            alignment->least = shift < alignment->least ? shift : alignment->least;
            alignment->most = shift > alignment->most ? shift : alignment->most;
        }
    }
    free(counts);
    return ok &&
           (alignment->least <= alignment->most ||
            fail_setting(error, "align.reject",
                         "no trace is left; lower this, or choose another window or reference"));
}

bool align_run(struct alignment *alignment, const struct align_config *config, struct input *input,
               struct survey_setting *setting, survey_note *notes, struct range *valid,
               struct error *error)
{
    static const struct stage_ops ops = {needs, make, 0};
    if (!find_shifts(alignment, config, setting, notes, error) ||
        !accept_traces(alignment, config->reject, input, setting, notes, error))
        return false;
    struct shifter *shifter = allocate(1, sizeof *shifter, error);
    if (!shifter)
        return false;
    *shifter = (struct shifter){.traces = input->traces,
                                .notes = notes,
                                .least = alignment->least,
                                .most = alignment->most};
    stage_insert(&shifter->base, &ops, input, input->set->traces->type, 1,
                 (uint64_t)(alignment->most - alignment->least));
    /* Neither end passes the window, which every shift keeps inside. */
    valid->begin += alignment->least < 0 ? (uint64_t)-alignment->least : 0;
    valid->end -= alignment->most > 0 ? (uint64_t)alignment->most : 0;
    return true;
}
