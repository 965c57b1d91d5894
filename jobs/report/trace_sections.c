/* What the traces look like, and what was done to them, in a report. */
#include <math.h>

#include "report/sections.h"

static void draw_spectrum(struct section *section)
{
    struct curve *power = section->curves;
    curve_read_axis(power, &section->file, "frequency", WIDE_POINTS);
    curve_read(power, &section->file, (struct curve_source){.name = "power"});
    for (size_t i = 0; i < power->count; i++) {
        power->low[i] = power->low[i] > 0 ? 10 * log10(power->low[i]) : NAN;
        power->high[i] = power->high[i] > 0 ? 10 * log10(power->high[i]) : NAN;
    }
    chart_draw(section->page, &(struct chart){.title = "Mean spectrum",
                                              .x_label = "Cycles per sample",
                                              .y_label = "Power density, dB",
                                              .series = &(struct series){power, "main", NULL},
                                              .series_count = 1});
}

void draw_statistics(struct section *section)
{
    struct curve *mean = &section->curves[0];
    struct curve *envelope = &section->curves[1];
    curve_read_samples(mean, &section->file, WIDE_POINTS);
    *envelope = *mean;
    curve_read(envelope, &section->file, (struct curve_source){.name = "max"});
    curve_read(mean, &section->file, (struct curve_source){.name = "min"});
    for (size_t i = 0; i < mean->count; i++)
        envelope->low[i] = mean->low[i];
    curve_read(mean, &section->file, (struct curve_source){.name = "mean"});
    const struct series series[] = {{envelope, "band", "Minimum to maximum"},
                                    {mean, "main", "Mean"}};
    char title[96] = "";
    text_append(title, sizeof title, "Mean and envelope of %s",
                counted(count_of(section->result, "traces_used"), "trace").text);
    chart_draw(section->page, &(struct chart){.title = title,
                                              .x_label = "Sample",
                                              .y_label = "Value, in the input's units",
                                              .series = series,
                                              .series_count = COUNT_OF(series)});
    if (curve_file_has(&section->file, "power"))
        draw_spectrum(section);
}

static void draw_what_is_left(const struct section *section)
{
    const struct range samples = range_of(section->result, "samples");
    html_fact(section->page, "Samples left", "%" PRIu64 ":%" PRIu64 ", in steps of %" PRIu64,
              samples.begin, samples.end, count_of(section->result, "step"));
    html_fact(section->page, "Rejected", "%s",
              counted(count_of(section->result, "traces_rejected"), "trace").text);
}

void draw_filter(struct section *section)
{
    html(section->page, "<dl>");
    if (count_of(section->result, "taps"))
        html_fact(section->page, "FIR filter", "%s",
                  counted(count_of(section->result, "taps"), "tap").text);
    draw_what_is_left(section);
    html(section->page, "</dl>");
}

void draw_alignment(struct section *section)
{
    const json_t *align = section->result;
    const struct range window = range_of(align, "window");
    html(section->page, "<dl>");
    html_fact(section->page, "Matched to",
              "samples %" PRIu64 ":%" PRIu64 " of trace %" PRIu64 ", by %s", window.begin,
              window.end, count_of(align, "reference"), text_of(align, "method"));
    draw_what_is_left(section);
    html_fact(section->page, "At max_shift", "%s",
              counted(count_of(align, "traces_at_max_shift"), "trace").text);
    html(section->page, "</dl>");
    curve_read_axis(section->curves, &section->file, "trace", WIDE_POINTS);
    curve_read(section->curves, &section->file,
               (struct curve_source){.name = "shift", .unless = "rejected"});
    chart_draw(section->page,
               &(struct chart){.title = "Shifts of the accepted traces",
                               .x_label = "Trace",
                               .y_label = "Shift, samples",
                               .series = &(struct series){section->curves, "main", NULL},
                               .series_count = 1});
}
