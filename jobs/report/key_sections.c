/* [cpa] and [cpa2] in a report. */
#include <math.h>
#include <string.h>

#include "report/sections.h"

#define BITS_BEYOND_CHANCE 32 /* among fewer, a key may rank well by luck */

static bool is_recovered(const json_t *cpa)
{
    const char *verdict = text_of(cpa, "verdict");
    return strcmp(verdict, "verified") == 0 || strcmp(verdict, "confirmed") == 0;
}

/* Of the known key, in both rounds: those that rank first, and by more than chance. */
static size_t count_fallen_bytes(const json_t *cpa)
{
    size_t count = 0;
    for (const json_t *round = cpa; round; round = json_object_get(round, "second_round")) {
        const json_t *bytes = json_object_get(round, "bytes");
        for (size_t i = 0; i < json_array_size(bytes); i++) {
            const json_t *byte = json_array_get(bytes, i);
            count += json_is_integer(json_object_get(byte, "known_rank")) &&
                     count_of(byte, "known_rank") == 0 &&
                     number_of(byte, "sigma") > number_of(byte, "noise_sigma");
        }
    }
    return count;
}

/* A key that the attack has all but given away must not look like a pass. */
static bool is_weakened(const json_t *cpa)
{
    const double rank = json_number_value(json_array_get(json_object_get(cpa, "rank_bits"), 0));
    const double bits = number_of(cpa, "ranked_bits");
    return count_fallen_bytes(cpa) > 0 || (bits >= BITS_BEYOND_CHANCE && rank <= bits / 2);
}

static void explain_verdict(FILE *page, const json_t *cpa, const char *verdict)
{
    const char *key = *text_of(cpa, "key") ? text_of(cpa, "key") : text_of(cpa, "round_key");
    const json_t *bits = json_object_get(cpa, "rank_bits");
    const uint64_t enough = count_of(json_object_get(cpa, "convergence"), "first_from");
    const bool is_found = is_recovered(cpa);
    if (*key && (is_found || strcmp(verdict, "candidate") == 0))
        html(page, "<code class=\"key\">%s</code>", key);
    html(page, "%s-order CPA with the model %s on %s. ",
         json_object_get(cpa, "pairs_used") ? "Second" : "First", text_of(cpa, "model"),
         counted(count_of(cpa, "traces_used"), "trace").text);
    if (is_found && count_of(cpa, "enumerated"))
        html(page, "It took a search through %s. ",
             counted(count_of(cpa, "enumerated"), "key").text);
    if (is_found && enough)
        html(page, "It stays first from %s on. ", counted(enough, "trace").text);
    if (!is_found && count_fallen_bytes(cpa))
        html(page, "The attack gives away %s of the key. ",
             counted(count_fallen_bytes(cpa), "byte").text);
    if (json_is_array(bits) && strcmp(verdict, "confirmed") != 0)
        html(page, "The known key's rank is %.1f to %.1f bits, of %g. ",
             json_number_value(json_array_get(bits, 0)), json_number_value(json_array_get(bits, 1)),
             number_of(cpa, "ranked_bits"));
}

void draw_key_verdict(struct section *section)
{
    static const struct {
        const char *verdict, *headline, *meaning;
        enum tone tone;
    } verdicts[] = {
        {"verified", "The key was recovered", "The key fits the stored texts", TONE_ALARM},
        {"confirmed", "The attacked key bytes were recovered", "Each is the known key's",
         TONE_ALARM},
        {"candidate", "A candidate stands out", "There is nothing to check it against", TONE_DOUBT},
        {"no-key", "The key was not recovered",
         "That speaks only of this model on these traces and samples", TONE_CLEAR},
        {"weakened", "The key was weakened, but not recovered",
         "More traces or a longer search may give the rest", TONE_DOUBT},
        {"undecided", "The data cannot decide",
         "It neither gives a key nor shows that the attack fails", TONE_DOUBT},
    };
    const char *verdict = text_of(section->result, "verdict");
    if (strcmp(verdict, "no-key") == 0 && is_weakened(section->result))
        verdict = "weakened";
    size_t i = 0;
    while (i + 1 < COUNT_OF(verdicts) && strcmp(verdicts[i].verdict, verdict) != 0)
        i++;
    begin_verdict(section->page, verdicts[i].tone, section->name, verdicts[i].headline);
    explain_verdict(section->page, section->result, verdict);
    const char *doubt = text_of(section->result, "doubt");
    html(section->page, "%s%s%s.", verdicts[i].meaning, *doubt ? ", since " : "", doubt);
    end_verdict(section);
}

static void draw_cell(FILE *page, const json_t *row, const char *key)
{
    if (!json_is_number(json_object_get(row, key)))
        html(page, "<td>&ndash;</td>");
    else if (json_is_real(json_object_get(row, key)))
        html(page, "<td>%+.4f</td>", number_of(row, key));
    else if (strstr(key, "guess") || strcmp(key, "runner_up") == 0)
        html(page, "<td><code>%02" PRIx64 "</code></td>", count_of(row, key));
    else
        html(page, "<td>%" PRIu64 "</td>", count_of(row, key));
}

static void draw_bytes(FILE *page, const json_t *bytes)
{
    static const struct {
        const char *key, *heading;
    } columns[] = {
        {"byte", "Byte"},           {"guess", "Best guess"},      {"r", "r"},
        {"sample", "Sample"},       {"sample_a", "Sample a"},     {"sample_b", "Sample b"},
        {"runner_up", "Runner-up"}, {"runner_up_r", "Its r"},     {"known_guess", "Known"},
        {"known_rank", "Its rank"}, {"first_from", "First from"},
    };
    const char *keys[COUNT_OF(columns)];
    const char *headings[COUNT_OF(columns) + 2] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        bool is_used = i < 2;
        for (size_t row = 0; row < json_array_size(bytes); row++)
            is_used |= json_is_number(json_object_get(json_array_get(bytes, row), columns[i].key));
        keys[count] = columns[i].key;
        headings[count] = columns[i].heading;
        count += is_used;
    }
    headings[count] = "Peak";
    html_begin_table(page, headings);
    for (size_t row = 0; row < json_array_size(bytes); row++) {
        const json_t *byte = json_array_get(bytes, row);
        html(page, "<tr>");
        for (size_t i = 0; i < count; i++)
            draw_cell(page, byte, keys[i]);
        html(page, "<td>%s</td></tr>\n",
             json_array_size(json_object_get(byte, "tied")) ? "tied"
             : !json_is_number(json_object_get(byte, "r"))  ? "none"
             : flag_of(byte, "stands_out")                  ? "stands out"
                                                            : "weak");
    }
    html_end_table(page);
}

void draw_key_table(struct section *section)
{
    const json_t *cpa = section->result;
    const json_t *second = json_object_get(cpa, "second_round");
    html(section->page, "<dl>");
    html_fact(section->page, "Attack", "%s, cipher %s, on %s of %s", text_of(cpa, "model"),
              text_of(cpa, "cipher"), counted(count_of(cpa, "traces_used"), "trace").text,
              counted(count_of(cpa, "samples_used"), "sample").text);
    if (*text_of(cpa, "round_key") && json_is_number(json_object_get(cpa, "round")))
        html_fact(section->page, is_recovered(cpa) ? "Round key" : "Best guesses",
                  "<code>%s</code> (round %" PRIu64 "%s)", text_of(cpa, "round_key"),
                  count_of(cpa, "round"),
                  json_is_false(json_object_get(cpa, "verified")) ? "; they give a wrong key" : "");
    if (*text_of(cpa, "known_key"))
        html_fact(section->page, "Known key", "<code>%s</code>", text_of(cpa, "known_key"));
    if (*text_of(cpa, "reason"))
        html_fact(section->page, "No whole key", "%s", text_of(cpa, "reason"));
    html(section->page, "</dl>");
    draw_bytes(section->page, json_object_get(cpa, "bytes"));
    if (json_is_object(second)) {
        html(section->page, "<h3>Round %" PRIu64 "</h3>", count_of(second, "round"));
        draw_bytes(section->page, json_object_get(second, "bytes"));
    }
}

/* All the bytes share one scale. */
static void draw_against_time(struct section *section, const json_t *bytes)
{
    struct curve *others = &section->curves[0];
    struct curve *best = &section->curves[1];
    const struct series series[] = {{others, "band", "All other guesses"},
                                    {best, "main", "Best guess"}};
    struct chart chart = {.x_label = "Sample",
                          .y_label = "Correlation r",
                          .narrow = true,
                          .series = series,
                          .series_count = COUNT_OF(series)};
    for (size_t i = 0; i < json_array_size(bytes); i++)
        chart.reach = fmax(chart.reach, fabs(number_of(json_array_get(bytes, i), "r")));
    curve_read_samples(best, &section->file, NARROW_POINTS);
    *others = *best;
    chart_draw_legend(section->page, &chart);
    for (size_t i = 0, count = begin_byte_charts(section->page, bytes); i < count; i++) {
        const json_t *byte = json_array_get(bytes, i);
        char title[64] = "";
        text_append(title, sizeof title, "Byte %" PRIu64, count_of(byte, "byte"));
        if (json_is_number(json_object_get(byte, "guess")))
            text_append(title, sizeof title, ": guess %02" PRIx64, count_of(byte, "guess"));
        curve_read(best, &section->file, (struct curve_source){.name = "best_r", .index = i});
        curve_read(others, &section->file, (struct curve_source){.name = "other_r", .index = i});
        for (size_t point = 0; point < others->count; point++)
            others->low[point] = -others->high[point];
        chart.title = title;
        chart_draw(section->page, &chart);
    }
    html(section->page, "</div>\n");
}

static void draw_against_traces(struct section *section, const json_t *bytes)
{
    const bool has_rank = curve_file_has(&section->file, "report_known_rank");
    const size_t count = min_u64(json_array_size(bytes), MOST_CHARTED_BYTES);
    struct curve *curves = section->curves;
    struct series series[MOST_CHARTED_BYTES];
    curve_read_axis(curves, &section->file, "report_traces", NARROW_POINTS);
    for (size_t i = 0; i < count; i++) {
        curves[i] = curves[0];
        curve_read(
            &curves[i], &section->file,
            (struct curve_source){has_rank ? "report_known_rank" : "report_lead", i, true, NULL});
        series[i] = (struct series){&curves[i], "main faint", i ? NULL : "One line for each byte"};
    }
    const struct chart chart = {
        .title = has_rank ? "The known key's rank against the trace count"
                          : "The best guess's lead against the trace count",
        .x_label = "Traces",
        .y_label = has_rank ? "Rank (0 is first)" : "Lead in r",
        .log_x = curves->count > 1 && curves->x[curves->count - 1] > 30 * curves->x[0],
        .from_zero = true,
        .reach = has_rank ? 8 : 0,
        .series = series,
        .series_count = count,
    };
    chart_draw(section->page, &chart);
}

static void draw_round(struct section *section, const json_t *round)
{
    if (curve_file_has(&section->file, "best_r"))
        draw_against_time(section, json_object_get(round, "bytes"));
    if (curve_file_has(&section->file, "report_traces"))
        draw_against_traces(section, json_object_get(round, "bytes"));
}

void draw_correlations(struct section *section)
{
    const json_t *second = json_object_get(section->result, "second_round");
    draw_round(section, section->result);
    if (json_is_object(second)) {
        html(section->page, "<h3>Round %" PRIu64 "</h3>", count_of(second, "round"));
        section->file.prefix = "second_round_";
        draw_round(section, second);
    }
    if (!json_is_object(json_object_get(section->result, "convergence")))
        html(section->page,
             "<p class=\"hint\">With <code>report_every</code>, the job also follows "
             "the rank against the trace count.</p>");
}
