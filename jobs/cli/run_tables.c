#include "cli/run_tables.h"

#include <inttypes.h>
#include <string.h>

#include "cli/terminal.h"

#define WIDEST_NAME 40

struct line {
    char text[512];
};

#define append(line, ...) text_append((line)->text, sizeof(line)->text, __VA_ARGS__)

static int column_width(const json_t *rows, const char *key, const char *heading)
{
    size_t width = strlen(heading);
    for (size_t i = 0; i < json_array_size(rows); i++)
        width = max_u64(width, strlen(text_of(json_array_get(rows, i), key)));
    return (int)min_u64(width, WIDEST_NAME);
}

static void append_headline(struct line *line, const char *section, const json_t *result)
{
    const json_t *rank = json_object_get(result, "rank_bits");
    const uint64_t first_from = count_of(json_object_get(result, "convergence"), "first_from");
    if (*text_of(result, "verdict"))
        append(line, "%s%s: %s", *line->text ? "; " : "", section, text_of(result, "verdict"));
    else if (json_is_number(json_object_get(result, "mean")))
        append(line, "%s%s: mean %.6g", *line->text ? "; " : "", section,
               number_of(result, "mean"));
    else if (json_is_number(json_object_get(result, "snr")))
        append(line, "%s%s: up to %.4g", *line->text ? "; " : "", section,
               number_of(result, "snr"));
    if (json_is_number(json_object_get(result, "peak_t")))
        append(line, ", t %+.2f", number_of(result, "peak_t"));
    if (json_is_array(rank))
        append(line, ", rank %.1f bits", json_number_value(json_array_get(rank, 1)));
    if (first_from)
        append(line, ", first from %s", grouped(first_from).text);
}

static struct line describe_outcome(const json_t *run)
{
    struct line line = {""};
    json_t *results = json_object_get(run, "results");
    for (void *at = json_object_iter(results); at; at = json_object_iter_next(results, at))
        append_headline(&line, json_object_iter_key(at), json_object_iter_value(at));
    if (json_is_false(json_object_get(run, "expect_met")))
        append(&line, "; expect NOT met");
    append(&line, "%.100s", text_of(run, "error"));
    return line;
}

void print_comparison(const json_t *table)
{
    const json_t *rows = json_object_get(table, "rows");
    const int width = column_width(rows, "value", text_of(table, "key"));
    say_nothing();
    say("%-*s  status    seconds  results", width, text_of(table, "key"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (json_is_number(json_object_get(row, "seconds")))
            say("%-*s  %-7s  %8.2f  %s", width, text_of(row, "value"), text_of(row, "status"),
                number_of(row, "seconds"), describe_outcome(row).text);
        else
            say("%-*s  %s", width, text_of(row, "value"),
                *text_of(row, "status") ? text_of(row, "status") : "-");
    }
}

void print_history(const json_t *records)
{
    const int width = column_width(records, "name", "name");
    say("started (UTC)        %-*s  status   back end   seconds    traces/s    memory  results",
        width, "name");
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        const char *started = text_of(record, "started");
        say("%.10s %-8.8s  %-*s  %-7s  %-8s  %8.2f  %10s  %8s  %s", started,
            started + min_u64(strlen(started), 11), width, text_of(record, "name"),
            text_of(record, "status"), text_of(record, "backend"), number_of(record, "seconds"),
            grouped((uint64_t)number_of(record, "traces_per_second")).text,
            format_size(count_of(record, "peak_memory_bytes")).text, describe_outcome(record).text);
    }
}

static struct line describe_job(const json_t *job)
{
    struct line line = {""};
    const json_t *progress = json_object_get(job, "progress");
    const json_t *awaited = json_object_get(job, "waiting_for");
    if (json_is_null(json_object_get(progress, "total")))
        append(&line, "%s, %s so far", text_of(progress, "stage"),
               grouped(count_of(progress, "done")).text);
    else if (json_is_object(progress))
        append(&line, "%s %d%%", text_of(progress, "stage"),
               (int)(100 * number_of(progress, "share")));
    if (json_is_number(json_object_get(progress, "seconds_left")))
        append(&line, ", %s left", format_duration(number_of(progress, "seconds_left")).text);
    for (size_t i = 0; i < json_array_size(awaited); i++)
        append(&line, "%s %" JSON_INTEGER_FORMAT, i ? "," : "after",
               json_integer_value(json_array_get(awaited, i)));
    const char *const remarks[] = {
        flag_of(job, "cancelling") ? "being cancelled" : "",
        json_is_false(json_object_get(job, "expect_met")) ? "expect NOT met" : "",
        text_of(job, "error"),
    };
    for (size_t i = 0; i < sizeof remarks / sizeof *remarks; i++)
        append(&line, "%s%s", *line.text && *remarks[i] ? "; " : "", remarks[i]);
    if (count_of(job, "slurm_job"))
        append(&line, "%s(Slurm job %" PRIu64 ")", *line.text ? " " : "",
               count_of(job, "slurm_job"));
    return line;
}

void print_queue(const json_t *jobs, bool in_full)
{
    const int width = column_width(jobs, "name", "name");
    say("    id  %-*s  state      attempts", width, "name");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        const struct line detail = describe_job(job);
        say("%6" PRIu64 "  %-*s  %-9s  %8" PRIu64 "%s%s", count_of(job, "id"), width,
            text_of(job, "name"), text_of(job, "state"), count_of(job, "attempts"),
            *detail.text ? "  " : "", detail.text);
        if (in_full && strcmp(text_of(job, "state"), "done") == 0)
            say("        results in %s", text_of(job, "output"));
    }
}
