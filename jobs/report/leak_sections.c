/* [tvla] and [snr] in a report. */
#include <math.h>

#include "report/sections.h"

void draw_leak_verdict(struct section *section)
{
    const json_t *leak = json_object_get(section->result, "leak");
    const json_t *orders = json_object_get(section->result, "orders");
    if (json_is_true(leak))
        begin_verdict(section->page, TONE_ALARM, section->name, "Leakage was found");
    else if (json_is_false(leak))
        begin_verdict(section->page, TONE_CLEAR, section->name, "No leakage was found");
    else
        begin_verdict(section->page, TONE_DOUBT, section->name, "The leakage test is inconclusive");
    html(section->page, "Welch's t-test, univariate, on %s. ",
         counted(count_of(section->result, "traces_used"), "trace").text);
    for (size_t i = 0; i < json_array_size(orders); i++) {
        const json_t *order = json_array_get(orders, i);
        html(section->page, "Order %zu: %s%s%s. ", i + 1, text_of(order, "verdict"),
             *text_of(order, "reason") ? ", since " : "", text_of(order, "reason"));
    }
    /* With a dead probe or samples left out, nothing would have been seen. */
    if (json_is_false(leak))
        html(section->page,
             "A difference of under %.3g standard deviations would probably be missed.",
             number_of(section->result, "smallest_effect"));
    end_verdict(section);
}

static void draw_orders(FILE *page, const json_t *tvla)
{
    const json_t *groups = json_object_get(tvla, "groups");
    const json_t *orders = json_object_get(tvla, "orders");
    const struct range sizes = range_of(groups, "sizes");
    html(page, "<dl>");
    html_fact(page, "Groups", "%s and %s, by %s <code>%s</code>", grouped(sizes.begin).text,
              counted(sizes.end, "trace").text, text_of(groups, "by"), text_of(groups, "fixed"));
    html_fact(page, "Rule",
              "A leak crosses %g in both halves of the traces, at one sample and with one sign.",
              number_of(tvla, "threshold"));
    html(page, "</dl>");
    html_begin_table(page, (const char *const[]){"Order", "Peak t", "Sample",
                                                 "Samples over the threshold", "In both halves",
                                                 "Verdict", NULL});
    for (size_t i = 0; i < json_array_size(orders); i++) {
        const json_t *order = json_array_get(orders, i);
        html(page,
             "<tr><td>%zu</td><td>%+.2f</td><td>%" PRIu64
             "</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
             i + 1, number_of(order, "peak_t"), count_of(order, "sample"),
             grouped(count_of(order, "samples_over_threshold")).text,
             grouped(count_of(order, "samples_in_both_halves")).text, text_of(order, "verdict"));
    }
    html_end_table(page);
}

void draw_t_test(struct section *section)
{
    static const char *const names[] = {"Order 1", "Order 2", "Order 3"};
    static const char *const styles[] = {"main", "second", "third"};
    const json_t *tvla = section->result;
    const size_t orders =
        min_u64(json_array_size(json_object_get(tvla, "orders")), COUNT_OF(names));
    struct curve *curves = section->curves;
    struct series series[COUNT_OF(names)];
    struct chart chart = {
        .x_label = "Sample",
        .y_label = "t",
        .levels = {{number_of(tvla, "threshold"), "Threshold"},
                   {number_of(tvla, "corrected_threshold"), "Corrected for the trace's length"}},
        .series_count = 1,
    };
    draw_orders(section->page, tvla);
    curve_read_samples(curves, &section->file, WIDE_POINTS);
    for (size_t i = 0; i < orders; i++) {
        curve_read(curves, &section->file, (struct curve_source){.name = "t", .index = i});
        series[i] = (struct series){curves, styles[i], "All traces"};
        chart.title = names[i];
        chart.series = &series[i];
        chart_draw(section->page, &chart);
    }
    for (size_t i = 0; i < orders; i++) {
        curve_read_axis(&curves[i], &section->file, "report_traces", WIDE_POINTS);
        curve_read(&curves[i], &section->file,
                   (struct curve_source){"report_max_t", i, true, NULL});
        series[i] = (struct series){&curves[i], styles[i], names[i]};
    }
    chart.title = "The largest |t| against the trace count";
    chart.x_label = "Traces";
    chart.y_label = "Largest |t|";
    chart.log_x = curves->count > 1 && curves->x[curves->count - 1] > 30 * curves->x[0];
    chart.from_zero = true;
    chart.series = series;
    chart.series_count = orders;
    chart_draw(section->page, &chart);
}

void draw_snr_verdict(struct section *section)
{
    const json_t *bytes = json_object_get(section->result, "bytes");
    const json_t *best = NULL;
    size_t above = 0;
    for (size_t i = 0; i < json_array_size(bytes); i++) {
        const json_t *byte = json_array_get(bytes, i);
        above += number_of(byte, "threshold") > 0 &&
                 number_of(byte, "snr") > number_of(byte, "threshold");
        best = number_of(byte, "snr") > number_of(best, "snr") ? byte : best;
    }
    begin_verdict(section->page, TONE_PLAIN, section->name, "Signal-to-noise ratio");
    html(section->page, "It is above the noise for %zu of %s of %s. ", above,
         counted(json_array_size(bytes), "byte").text, text_of(section->result, "target"));
    if (best)
        html(section->page, "The highest is %.3g, for byte %" PRIu64 " at sample %" PRIu64 ".",
             number_of(best, "snr"), count_of(best, "byte"), count_of(best, "sample"));
    end_verdict(section);
}

void draw_snr(struct section *section)
{
    const json_t *bytes = json_object_get(section->result, "bytes");
    const struct series series = {section->curves, "main", text_of(section->result, "target")};
    struct chart chart = {.x_label = "Sample",
                          .y_label = "SNR",
                          .narrow = true,
                          .from_zero = true,
                          .levels = {{0, "What noise reaches once in 1,000 jobs"}},
                          .series = &series,
                          .series_count = 1};
    for (size_t i = 0; i < json_array_size(bytes); i++)
        chart.reach = fmax(chart.reach, number_of(json_array_get(bytes, i), "snr"));
    curve_read_samples(section->curves, &section->file, NARROW_POINTS);
    chart_draw_legend(section->page, &chart);
    for (size_t i = 0, count = begin_byte_charts(section->page, bytes); i < count; i++) {
        const json_t *byte = json_array_get(bytes, i);
        char title[96] = "";
        text_append(title, sizeof title, "Byte %" PRIu64, count_of(byte, "byte"));
        if (json_is_number(json_object_get(byte, "snr")))
            text_append(title, sizeof title, ": %.3g at sample %" PRIu64, number_of(byte, "snr"),
                        count_of(byte, "sample"));
        curve_read(section->curves, &section->file,
                   (struct curve_source){.name = "snr", .index = i});
        chart.title = title;
        chart.levels[0].y = number_of(byte, "threshold");
        chart_draw(section->page, &chart);
    }
    html(section->page, "</div>\n");
}
