#include "analyses/spectrum.h"

#include <kiss_fftr.h>
#include <math.h>
#include <stdlib.h>

#define MOST_TRACES 1000
#define LONGEST_SEGMENT 4096
#define VALUES_AT_ONCE (2 * MIB)

struct spectrum {
    const struct analysis *analysis;
    size_t length; /* of a segment */
    kiss_fftr_cfg transform;
    uint64_t traces, segments;
    double window[LONGEST_SEGMENT], power[LONGEST_SEGMENT / 2 + 1];
    double values[VALUES_AT_ONCE];
    struct read_scratch scratch;
};

/* The transform is in float32, so the mean and the scale are taken out first. */
static void add_segment(struct spectrum *spectrum, const double *values)
{
    float weighted[LONGEST_SEGMENT];
    kiss_fft_cpx bins[LONGEST_SEGMENT / 2 + 1];
    double mean = 0;
    double size = 0;
    for (size_t i = 0; i < spectrum->length; i++)
        mean += values[i] / (double)spectrum->length;
    if (!isfinite(mean))
        return;
    for (size_t i = 0; i < spectrum->length; i++)
        size = fmax(size, fabs(values[i] - mean));
    for (size_t i = 0; i < spectrum->length; i++)
        weighted[i] = size > 0 ? (float)((values[i] - mean) / size * spectrum->window[i]) : 0;
    kiss_fftr(spectrum->transform, weighted, bins);
    for (size_t i = 0; i <= spectrum->length / 2; i++)
        spectrum->power[i] +=
            ((double)bins[i].r * bins[i].r + (double)bins[i].i * bins[i].i) * size * size;
    spectrum->segments++;
}

static bool add_rows(struct spectrum *spectrum, struct range rows, struct error *error)
{
    const struct analysis *analysis = spectrum->analysis;
    struct array *traces = analysis->input->set->traces;
    const struct range samples = analysis->input->samples;
    const size_t length = spectrum->length;
    bool keep[TILE_MAX_ROWS];
    if (!trace_filter_apply(analysis->filter, analysis->selection->where, rows, keep,
                            &spectrum->scratch, error))
        return false;
    const uint64_t before = spectrum->traces;
    for (size_t row = 0; row < range_length(rows); row++) {
        keep[row] &= spectrum->traces < min_u64(MOST_TRACES, analysis->selection->traces);
        spectrum->traces += keep[row];
    }
    for (uint64_t first = samples.begin; spectrum->traces > before && first + length <= samples.end;
         first += length / 2) {
        if (!monitor_check(analysis->monitor, error) ||
            !array_read(traces, rows, (struct range){first, first + length}, spectrum->values,
                        &spectrum->scratch, error))
            return false;
        values_widen_in_place(spectrum->values, traces->type, range_length(rows) * length);
        for (size_t row = 0; row < range_length(rows); row++) {
            if (keep[row])
                add_segment(spectrum, spectrum->values + row * length);
        }
    }
    return true;
}

/* A one-sided density, in the input's units squared per cycle per stored sample. */
static bool write_spectrum(const struct spectrum *spectrum, struct npz_writer *npz,
                           struct error *error)
{
    const struct input *input = spectrum->analysis->input;
    const uint64_t bins = spectrum->length / 2 + 1;
    double energy = 0;
    for (size_t i = 0; i < spectrum->length; i++)
        energy += spectrum->window[i] * spectrum->window[i];
    const double unit = input->set->scale * input->set->scale * (double)input->step / energy /
                        (double)max_u64(spectrum->segments, 1);
    bool ok = npz_begin_array(npz, "frequency", VALUE_F64, 1, &bins, error);
    for (size_t i = 0; ok && i < bins; i++)
        ok = npz_write(npz, &(double){(double)i / (double)(spectrum->length * input->step)}, 1,
                       error);
    ok = ok && npz_begin_array(npz, "power", VALUE_F64, 1, &bins, error);
    for (size_t i = 0; ok && i < bins; i++)
        ok =
            npz_write(npz, &(double){spectrum->power[i] * unit * (i == 0 || i + 1 == bins ? 1 : 2)},
                      1, error);
    return ok;
}

bool spectrum_conclude(const struct analysis *analysis, json_t *result, struct npz_writer *npz,
                       struct error *error)
{
    struct spectrum *spectrum = allocate(1, sizeof *spectrum, error);
    if (!spectrum)
        return false;
    const struct range traces = analysis->input->traces;
    spectrum->analysis = analysis;
    spectrum->length = LONGEST_SEGMENT;
    while (spectrum->length >
           max_u64(range_length(analysis->input->samples), FEWEST_SPECTRUM_SAMPLES))
        spectrum->length /= 2;
    for (size_t i = 0; i < spectrum->length; i++)
        spectrum->window[i] = 0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)spectrum->length);
    spectrum->transform = kiss_fftr_alloc((int)spectrum->length, false, NULL, NULL);
    bool ok = spectrum->transform || fail_run(error, "out of memory");
    const uint64_t height = min_u64(VALUES_AT_ONCE / spectrum->length, 1024);
    for (size_t i = 0;
         ok && spectrum->traces < MOST_TRACES && i < range_piece_count(traces, height); i++)
        ok = add_rows(spectrum, range_piece(traces, height, i), error);
    size_t strongest = 1;
    for (size_t i = 2; i <= spectrum->length / 2; i++)
        strongest = spectrum->power[i] > spectrum->power[strongest] ? i : strongest;
    json_object_set_new(
        result, "spectrum",
        json_pack("{sI sI sf}", "traces_used", (json_int_t)spectrum->traces, "segment",
                  (json_int_t)spectrum->length, "peak_frequency",
                  (double)strongest / (double)(spectrum->length * analysis->input->step)));
    ok = ok && write_spectrum(spectrum, npz, error);
    kiss_fftr_free(spectrum->transform);
    read_scratch_free(&spectrum->scratch);
    free(spectrum);
    return ok;
}
