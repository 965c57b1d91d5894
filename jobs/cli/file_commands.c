/* `info`, `convert` and `verify`: the commands that take a trace file. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/machine.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "run/exports.h"
#include "run/run.h"
#include "traces/parts/path_list.h"
#include "traces/store/store.h"
#include "traces/verify/verify.h"

#define MAX_VALUE_SHOWN 60

struct trace_file {
    struct job *job;
    struct input input;
    struct warnings warnings;
};

/* The last operand may be an output. */
static bool read_keys(struct trace_file *file, const struct request *request, size_t outputs,
                      struct error *error)
{
    struct path_list operands = {(char **)request->operands, request->operand_count - outputs};
    char *path = path_list_text(&operands, error);
    if (path)
        file->job = job_for_files(path, outputs ? request->operands[operands.count] : NULL,
                                  request->overrides, request->override_count, error);
    free(path);
    return file->job != NULL;
}

static bool open_file(struct trace_file *file, struct error *error)
{
    if (input_open(&file->input, &file->job->input, &file->warnings, error))
        return true;
    job_locate_error(file->job, error);
    return false;
}

/* The file's warnings go to stderr, and into the document if there is one. */
static void close_file(struct trace_file *file, json_t *document)
{
    json_t *warnings = json_warnings(&file->warnings);
    if (document)
        say_warnings(warnings);
    json_object_set_new(document, "warnings", warnings);
    warnings_free(&file->warnings);
    input_close(&file->input);
    job_free(file->job);
}

/* Provenance is free in form: objects and lists of them are indented, the rest is on one line. */
static void print_provenance(const char *name, json_t *value, int depth)
{
    int indent = 2 * depth;
    if (json_is_object(value)) {
        say("%*s%s", indent, "", name);
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
            print_provenance(json_object_iter_key(at), json_object_iter_value(at), depth + 1);
    } else if (json_is_object(json_array_get(value, 0))) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            char numbered[128] = "";
            text_append(numbered, sizeof numbered, "%.100s[%zu]", name, i);
            print_provenance(numbered, json_array_get(value, i), depth);
        }
    } else {
        char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        const char *text = json_is_string(value) ? json_string_value(value) : dumped ? dumped : "";
        say("%*s%-18s %.*s%s", indent, "", name, MAX_VALUE_SHOWN, text,
            strlen(text) > MAX_VALUE_SHOWN ? "..." : "");
        free(dumped);
    }
}

static void print_info(const json_t *info)
{
    say_row("file", "%s (%s)", text_of(info, "source"), text_of(info, "format"));
    say_row("traces", "%s", grouped(count_of(info, "traces")).text);
    say_row("samples", "%s", grouped(count_of(info, "samples")).text);
    say_row("type", "%s", text_of(info, "type"));
    if (number_of(info, "scale") != 1 || number_of(info, "offset") != 0)
        say_row("values", "stored x %.10g %c %.10g", number_of(info, "scale"),
                number_of(info, "offset") < 0 ? '-' : '+', fabs(number_of(info, "offset")));
    const json_t *block = json_object_get(info, "block");
    if (strcmp(text_of(info, "layout"), "chunked") == 0)
        say_row("layout", "chunks of %s x %s",
                counted((uint64_t)json_integer_value(json_array_get(block, 0)), "trace").text,
                counted((uint64_t)json_integer_value(json_array_get(block, 1)), "sample").text);
    else
        say_row("layout", "%s", text_of(info, "layout"));

    const json_t *fields = json_object_get(info, "fields");
    if (json_array_size(fields) == 0)
        say_row("fields", "none found; a job names them under [input], as plaintext = FILE");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        say_row(i ? "" : "fields", "%-11s %3" PRIu64 " x %-7s %s", text_of(field, "name"),
                count_of(field, "width"), text_of(field, "type"), text_of(field, "source"));
    }
    if (json_object_get(info, "capture")) {
        const struct tally tally = tally_from_json(json_object_get(info, "capture"));
        say_row("capture", "%s", tally_describe(&tally).text);
    }
    if (json_object_size(json_object_get(info, "provenance")))
        print_provenance("provenance", json_object_get(info, "provenance"), 0);
}

bool command_info(const struct request *request, struct reply *reply, struct error *error)
{
    struct trace_file file = {0};
    bool ok = read_keys(&file, request, 0, error) && open_file(&file, error);
    if (ok)
        reply->document = input_describe(&file.input);
    struct tally tally;
    if (ok && tally_of_store(file.input.set->provenance, file.input.set->traces->rows, &tally))
        json_object_set_new(reply->document, "capture", tally_to_json(&tally));
    close_file(&file, reply->document);
    if (ok && !request->has[FLAG_JSON])
        print_info(reply->document);
    return ok;
}

static json_t *convert(struct trace_file *file, struct monitor *monitor, struct error *error)
{
    file->job->exports[0].refuses_existing = true;
    json_t *plans = exports_plan(file->job, &file->input, &file->warnings, error);
    json_t *results =
        plans ? exports_run(file->job, &file->input, &file->warnings, monitor, error) : NULL;
    if (!results)
        job_locate_error(file->job, error);
    json_t *result = json_incref(json_object_get(results, "export"));
    json_decref(plans);
    json_decref(results);
    return result;
}

static bool differ_only_in_a_number(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    const size_t in_a = strspn(a + same, digits);
    const size_t in_b = strspn(b + same, digits);
    return in_a && in_b && strcmp(a + same + in_a, b + same + in_b) == 0;
}

/* `convert part*.npz --force` must not take the last part for the output. */
static bool check_output_named(const struct request *request, struct error *error)
{
    const char *const *last = &request->operands[request->operand_count - 1];
    const char *ending = strrchr(last[0], '.');
    const char *before = strrchr(last[-1], '.');
    return (request->operand_count == 2 && !differ_only_in_a_number(last[-1], *last)) ||
           !path_exists(*last) || !ending || !before || strcmp(ending, before) != 0 ||
           fail_input(error,
                      "%s: exists, and looks like one more part of the input; add the name "
                      "of the output, or remove this file if it is that",
                      *last);
}

bool command_convert(const struct request *request, struct reply *reply, struct error *error)
{
    struct monitor *monitor = watch_signals();
    struct trace_file file = {0};
    if (check_output_named(request, error) && read_keys(&file, request, 1, error) &&
        open_file(&file, error))
        reply->document = convert(&file, monitor, error);
    if (reply->document)
        json_object_set_new(reply->document, "input", input_describe(&file.input));
    close_file(&file, reply->document);
    if (reply->document && !request->has[FLAG_JSON]) {
        const json_t *input = json_object_get(reply->document, "input");
        say_row("read", "%s (%s)", text_of(input, "source"), text_of(input, "format"));
        print_export("wrote", reply->document);
    }
    return reply->document != NULL;
}

static bool repair(const char *path, bool *changed, struct monitor *monitor, struct error *error)
{
    uint64_t size = 0;
    int descriptor = open_input_file(path, &size, error);
    if (descriptor < 0)
        return false;
    close(descriptor);
    if (!store_recognise(path))
        return fail_input(error,
                          "%s: this is no tracemill store, and other files are never changed; "
                          "leave out --repair",
                          path);
    return store_repair(path, changed, monitor, error);
}

static void print_report(const char *path, const json_t *report)
{
    const json_t *problems = json_object_get(report, "problems");
    size_t count = json_array_size(problems);
    if (flag_of(report, "repaired"))
        say("%s: repaired, and plain HDF5 again", path);
    for (size_t i = 0; i < count; i++)
        say("problem: %s", text_of(json_array_get(problems, i), "message"));
    const json_t *notes = json_object_get(report, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        say("note: %s", text_of(json_array_get(notes, i), "message"));
    if (flag_of(report, "needs_repair"))
        say("%s: other HDF5 tools cannot read it whole until its capture has ended, or after "
            "`tracemill verify --repair`",
            path);
    struct short_text traces = counted(count_of(report, "traces"), "trace");
    if (count)
        say("%s: %s in %s", path, counted(count, "problem").text, traces.text);
    else
        say("%s: sound; %s read%s", path, traces.text,
            flag_of(report, "checksums") ? ", and the checksums match"
                                         : " (the format has no checksums of ours)");
}

bool command_verify(const struct request *request, struct reply *reply, struct error *error)
{
    struct monitor *monitor = watch_signals();
    struct trace_file file = {0};
    bool repaired = false;
    bool opened =
        read_keys(&file, request, 0, error) &&
        (!request->has[FLAG_REPAIR] || repair(file.job->input.path, &repaired, monitor, error)) &&
        open_file(&file, error);
    if (opened)
        reply->document =
            verify_input(&file.input, file.job->input.direction, machine_cores(), monitor, error);
    json_t *report = reply->document;
    json_object_set_new(report, "path", json_text(request->operands[0]));
    json_object_set_new(report, "repaired", json_boolean(repaired));
    close_file(&file, report);
    if (report && !request->has[FLAG_JSON])
        print_report(request->operands[0], report);
    reply->status = flag_of(report, "ok") ? 0 : 1;
    return report != NULL;
}
