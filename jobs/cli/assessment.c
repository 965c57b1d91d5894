#include "cli/assessment.h"

#include <inttypes.h>

#include "cli/terminal.h"

static long long item_of(const json_t *object, const char *key, size_t index)
{
    return json_integer_value(json_array_get(json_object_get(object, key), index));
}

void print_preprocessing(const json_t *results)
{
    const json_t *filter = json_object_get(results, "filter");
    const json_t *align = json_object_get(results, "align");
    if (filter)
        say_row("filter", "leaves samples %lld:%lld in steps of %" PRIu64 ", and rejects %s",
                item_of(filter, "samples", 0), item_of(filter, "samples", 1),
                count_of(filter, "step"),
                counted(count_of(filter, "traces_rejected"), "trace").text);
    if (align)
        say_row("align",
                "shifts of %lld to %lld leave samples %lld:%lld; %s at max_shift, %s rejected",
                item_of(align, "shifts", 0), item_of(align, "shifts", 1),
                item_of(align, "samples", 0), item_of(align, "samples", 1),
                counted(count_of(align, "traces_at_max_shift"), "trace").text,
                grouped(count_of(align, "traces_rejected")).text);
}

void print_snr(const json_t *snr)
{
    const json_t *bytes = json_object_get(snr, "bytes");
    say("  byte        SNR     NICV  of noise  best samples for %s", text_of(snr, "target"));
    for (size_t i = 0; i < json_array_size(bytes); i++) {
        const json_t *byte = json_array_get(bytes, i);
        const json_t *points = json_object_get(byte, "points");
        char samples[64] = "";
        for (size_t j = 0; j < min_u64(json_array_size(points), 5); j++)
            text_append(samples, sizeof samples, " %" PRIu64,
                        count_of(json_array_get(points, j), "sample"));
        say("  %4" PRIu64 "  %9.4g  %7.4f  %8.3g %s", count_of(byte, "byte"),
            number_of(byte, "snr"), number_of(byte, "nicv"), number_of(byte, "noise_snr"), samples);
    }
}

void print_tvla(const json_t *tvla)
{
    const json_t *groups = json_object_get(tvla, "groups");
    const json_t *orders = json_object_get(tvla, "orders");
    say("  order     peak t    sample  in both halves  univariate verdict");
    for (size_t i = 0; i < json_array_size(orders); i++) {
        const json_t *order = json_array_get(orders, i);
        say("  %5" PRIu64 "  %+9.2f  %8" PRIu64 "  %14s  %s%s%s", count_of(order, "order"),
            number_of(order, "peak_t"), count_of(order, "sample"),
            counted(count_of(order, "samples_in_both_halves"), "sample").text,
            text_of(order, "verdict"), *text_of(order, "reason") ? ": " : "",
            text_of(order, "reason"));
    }
    say_nothing();
    say("  Groups:         %lld and %lld traces, by %s%s%s", item_of(groups, "sizes", 0),
        item_of(groups, "sizes", 1), text_of(groups, "by"), *text_of(groups, "fixed") ? " = " : "",
        text_of(groups, "fixed"));
    say("  Threshold:      %g, or %.2f corrected for the trace's length",
        number_of(tvla, "threshold"), number_of(tvla, "corrected_threshold"));
    say("  Would be seen:  a difference of %.3g standard deviations",
        number_of(tvla, "smallest_effect"));
    const char *expect = text_of(tvla, "expect");
    say("  Verdict:        %s%s%s%s", text_of(tvla, "verdict"), *expect ? "; expect = " : "",
        expect,
        !*expect                      ? ""
        : flag_of(tvla, "expect_met") ? " is met"
                                      : " is NOT met");
}
