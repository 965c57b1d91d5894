#include "cli/summary.h"

#include <inttypes.h>
#include <string.h>

#include "cli/assessment.h"
#include "cli/key_table.h"
#include "cli/terminal.h"

static void print_input(const json_t *input)
{
    say_row("input", "%s: %s of %s, %s", text_of(input, "path"),
            counted(count_of(input, "traces_stored"), "trace").text,
            counted(count_of(input, "samples_stored"), "sample").text, text_of(input, "dtype"));
    if (strcmp(text_of(input, "format"), "store") == 0)
        return; /* nothing in it had to be chosen */
    if (strcmp(text_of(input, "source"), text_of(input, "path")) != 0)
        say_row("", "traces from %s", text_of(input, "source"));
    const json_t *fields = json_object_get(input, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        say_row("", "%s from %s", text_of(json_array_get(fields, i), "name"),
                text_of(json_array_get(fields, i), "source"));
}

static void print_backend(const json_t *plan)
{
    uint64_t threads = count_of(plan, "threads");
    say_row("back end", "%s, %s, %s arithmetic", text_of(plan, "backend"),
            counted(threads, "thread").text, text_of(plan, "arithmetic"));
    const json_t *devices = json_object_get(plan, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++)
        say_row("", "device %" PRIu64 ": %s", count_of(json_array_get(devices, i), "index"),
                text_of(json_array_get(devices, i), "name"));
    if (*text_of(plan, "backend_reason"))
        say_row("", "chosen since %s", text_of(plan, "backend_reason"));
}

static void print_selection(const json_t *input, const char *what, const char *stored_key)
{
    const json_t *range = json_object_get(input, what);
    json_int_t begin = json_integer_value(json_array_get(range, 0));
    json_int_t end = json_integer_value(json_array_get(range, 1));
    if ((uint64_t)(end - begin) != count_of(input, stored_key))
        say_row("", "using %s %" JSON_INTEGER_FORMAT ":%" JSON_INTEGER_FORMAT, what, begin, end);
}

static void print_pass(const json_t *plan)
{
    uint64_t passes = count_of(plan, "passes");
    uint64_t panels = count_of(plan, "panels");
    print_backend(plan);
    say_row("passes", "%s over the data, in %s of up to %s", grouped(passes).text,
            counted(panels, "panel").text, counted(count_of(plan, "panel_samples"), "sample").text);
    say_row("memory", "about %s, within a budget of %s",
            format_size(count_of(plan, "memory_bytes")).text,
            format_size(count_of(plan, "memory_budget_bytes")).text);
    const json_t *searches = json_object_get(plan, "pair_searches");
    for (size_t i = 0; i < json_array_size(searches); i++) {
        const json_t *search = json_array_get(searches, i);
        say_row(i ? "" : "pairs", "[%s] searches %s in %s, with %.2g additions",
                text_of(search, "section"), counted(count_of(search, "pairs"), "pair").text,
                counted(count_of(search, "panels"), "panel").text, number_of(search, "additions"));
    }
    const json_t *notes = json_object_get(plan, "notes");
    char lead[LABEL_COLUMNS + 1];
    snprintf(lead, sizeof lead, "%-*s", LABEL_COLUMNS, "note");
    for (size_t i = 0; i < json_array_size(notes); i++)
        say_wrapped(lead, json_string_value(json_array_get(notes, i)));
}

static void print_capture_plan(const json_t *capture)
{
    uint64_t stored = count_of(capture, "traces_stored");
    uint64_t missing = count_of(capture, "traces_to_capture");
    const char *path = text_of(capture, "path");
    if (json_is_null(json_object_get(capture, "traces_to_capture")))
        say_row("capture", "%s: traces from %s will be added to its %s until it is stopped", path,
                text_of(capture, "driver"), grouped(stored).text);
    else if (!missing)
        say_row("capture", "%s: its %s will be reused", path, counted(stored, "trace").text);
    else if (stored)
        say_row("capture", "%s: %s from %s will be added to its %s", path,
                counted(missing, "trace").text, text_of(capture, "driver"), grouped(stored).text);
    else
        say_row("capture", "%s: %s from %s will be stored", path, counted(missing, "trace").text,
                text_of(capture, "driver"));
}

void print_export(const char *label, const json_t *export)
{
    const json_t *files = json_object_get(export, "files");
    char size[128] = "";
    if (json_object_get(export, "bytes"))
        text_append(size, sizeof size, "%s of %s, %s, %s",
                    counted(count_of(export, "traces_written"), "trace").text,
                    counted(count_of(export, "samples_written"), "sample").text,
                    text_of(export, "dtype"), format_size(count_of(export, "bytes")).text);
    for (size_t i = 0; i < json_array_size(files); i++)
        say_row(i ? "" : label, "%s%s%s", json_string_value(json_array_get(files, i)),
                *size && !i ? ": " : "", i ? "" : size);
}

void print_plan(const struct job *job, const json_t *document)
{
    const json_t *input = json_object_get(document, "input");
    say_row("job", "%s is ready to run%s%s", job->file, job->sweep.plan ? " as " : "",
            job->sweep.plan ? job->name : "");
    if (job->has_capture)
        print_capture_plan(json_object_get(document, "capture"));
    if (json_is_object(input)) {
        print_input(input);
        print_selection(input, "traces", "traces_stored");
        print_selection(input, "samples", "samples_stored");
    } else if (job->input.path) {
        say_row("input", "%s: not checked, since a part of it has yet to be written",
                job->input.path);
    }
    if (job->filter.given || job->align.given)
        say_row("first", "%s%s%s", job->filter.given ? "[filter]" : "",
                job->filter.given && job->align.given ? " and " : "",
                job->align.given ? "[align]" : "");
    for (size_t i = 0; i < job->analysis_count; i++) {
        const char *name = job->analyses[i].name;
        const char *model =
            text_of(json_object_get(json_object_get(document, "job"), name), "model");
        say_row(i ? "" : "analyses", "[%s]%s%s", name, *model ? " with the model " : "", model);
    }
    for (size_t i = 0; i < job->export_count; i++)
        print_export("export",
                     json_object_get(json_object_get(document, "exports"), job->exports[i].name));
    const json_t *plan = json_object_get(document, "plan");
    if (json_is_object(input) && job->analysis_count)
        print_pass(plan);
    else if (json_is_object(input))
        say_row("passes", "%s over the data", grouped(count_of(plan, "passes")).text);
    say_row("output", "%s", job->output);
}

static void print_capture(const json_t *capture)
{
    uint64_t traces = count_of(capture, "traces");
    uint64_t captured = count_of(capture, "traces_captured");
    const char *path = text_of(capture, "path");
    if (flag_of(capture, "reused"))
        say_row("capture", "%s: reused its %s", path, counted(traces, "trace").text);
    else if (captured < traces)
        say_row("capture", "%s: added %s from %s, which makes %s", path,
                counted(captured, "trace").text, text_of(capture, "driver"), grouped(traces).text);
    else
        say_row("capture", "%s: stored %s from %s", path, counted(captured, "trace").text,
                text_of(capture, "driver"));
    const struct tally run = tally_from_json(capture);
    const struct tally totals = tally_from_json(json_object_get(capture, "totals"));
    if (!flag_of(capture, "reused"))
        say_row("", "%s", tally_describe(&run).text);
    if (captured < traces)
        say_row("", "in all, %s", tally_describe(&totals).text);
}

static void print_stats(const json_t *stats)
{
    if (json_is_number(json_object_get(stats, "mean")))
        say("  mean %.6g, minimum %.6g, maximum %.6g", number_of(stats, "mean"),
            number_of(stats, "min"), number_of(stats, "max"));
    if (json_object_get(stats, "spectrum"))
        say("  the spectrum peaks at %.4g cycles per sample",
            number_of(json_object_get(stats, "spectrum"), "peak_frequency"));
}

static void print_analysis(const struct analysis_config *analysis, const json_t *result)
{
    const char *model = text_of(result, "model");
    say_nothing();
    say("[%s] %s%s%s, %s", analysis->name, model, *model ? " on " : "",
        counted(count_of(result, "traces_used"), "trace").text,
        counted(count_of(result, "samples_used"), "sample").text);
    switch (analysis->kind) {
    case ANALYSIS_STATS:
        print_stats(result);
        break;
    case ANALYSIS_CPA:
    case ANALYSIS_CPA2:
        print_key_table(result);
        break;
    case ANALYSIS_SNR:
        print_snr(result);
        break;
    case ANALYSIS_TVLA:
        print_tvla(result);
        break;
    }
}

void print_result(const struct job *job, const json_t *document)
{
    say_row("job", "%s", job->name);
    if (json_is_object(json_object_get(document, "capture")))
        print_capture(json_object_get(document, "capture"));
    if (job->input.path)
        print_input(json_object_get(document, "input"));
    if (job->analysis_count)
        print_backend(json_object_get(document, "plan"));
    print_preprocessing(json_object_get(document, "results"));
    if (flag_of(document, "resumed"))
        say_row("resumed", "from where an earlier run had got to");
    const json_t *shard = json_object_get(document, "shard");
    if (shard) {
        const struct range samples = range_of(json_object_get(document, "plan"), "columns");
        say_row("shard",
                "%" PRIu64 "/%" PRIu64 " is done: columns %" PRIu64 ":%" PRIu64
                ", in %s for `tracemill merge`",
                count_of(shard, "index"), count_of(shard, "count"), samples.begin, samples.end,
                text_of(shard, "folder"));
        return;
    }
    for (size_t i = 0; i < job->export_count; i++)
        print_export("export",
                     json_object_get(json_object_get(document, "results"), job->exports[i].name));
    for (size_t i = 0; i < job->analysis_count; i++)
        print_analysis(&job->analyses[i], json_object_get(json_object_get(document, "results"),
                                                          job->analyses[i].name));
    say_nothing();
    double seconds = number_of(document, "seconds");
    say("Done in %.*f s. The results are in %s", seconds < 0.1 ? 3 : 2, seconds, job->output);
}
