/* `bench`, and its `list`, `compare` and `publish`. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/home.h"
#include "bench/case.h"
#include "bench/compare.h"
#include "bench/publish.h"
#include "bench/suite.h"
#include "cli/request.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "run/run.h"

static void show_record(const json_t *record)
{
    const struct figures targets = describe_targets(record);
    say_aside("%-22s %s", text_of(record, "case"), describe_figures(record).text);
    if (json_is_false(json_object_get(record, "met")))
        say_aside("%-22s target: %s", "", targets.text);
}

/* The same as `devices --json`, which loads no driver into this process. */
static json_t *describe_devices(struct error *error)
{
    struct request request = {.has[FLAG_JSON] = true};
    struct reply reply = {0};
    return command_devices(&request, &reply, error) ? reply.document : NULL;
}

static bool read_options(const struct request *request, struct suite_options *options,
                         struct error *error)
{
    uint64_t repeats = request->has[FLAG_QUICK] ? 3 : SUITE_REPEATS;
    bool ok = request_count(request, FLAG_REPEATS, MOST_REPEATS / 3, &repeats, error);
    *options = (struct suite_options){.quick = request->has[FLAG_QUICK],
                                      .repeats = repeats,
                                      .data = request->values[FLAG_DATA],
                                      .show = show_record};
    if (ok && options->data && !*options->data)
        return fail_input(error, "--data: the folder's name is empty; write it as --data /scratch");
    for (const char *name = request->values[FLAG_ONLY]; ok && name; name = strchr(name, ',')) {
        name += *name == ',';
        ok = strcspn(name, ",")
                 ? names_add(&options->only, name, strcspn(name, ","), error)
                 : fail_input(error, "--only: a name is empty; write it as cpa,stats");
    }
    options->devices = ok ? describe_devices(error) : NULL;
    return options->devices != NULL;
}

static void conclude(const struct request *request, const char *path, struct reply *reply)
{
    const json_t *cases = json_object_get(reply->document, "cases");
    size_t failed = 0;
    size_t skipped = 0;
    size_t missed = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        failed += json_object_get(json_array_get(cases, i), "failed") != NULL;
        skipped += json_object_get(json_array_get(cases, i), "skipped") != NULL;
        missed += json_is_false(json_object_get(json_array_get(cases, i), "met"));
    }
    reply->status = failed ? 1 : missed ? STATUS_EXPECTATION_UNMET : 0;
    (request->has[FLAG_JSON] ? say_aside : say)(
        "%s: %zu failed, %zu not measured, %zu missed a target%s. The run is in %s",
        counted(json_array_size(cases), "case").text, failed, skipped, missed,
        request->has[FLAG_QUICK] ? " (a quick run has none)" : "", path);
}

static bool measure(const struct request *request, const struct suite_options *options,
                    struct reply *reply, struct error *error)
{
    const bool publishes = request->has[FLAG_PUBLISH];
    if (publishes && !suite_is_complete(options))
        return fail_input(
            error, "only a whole run can be published; leave out --quick, --only and --repeats");
    char *home = !publishes || publish_check(error) ? home_folder(HOME_STATE, error) : NULL;
    char *folder = home ? path_join(home, "bench", error) : NULL;
    reply->document = folder && check_folder_writable(folder, NULL, error)
                          ? suite_run(options, watch_signals(), error)
                          : NULL;
    char *path = reply->document ? suite_save(reply->document, folder, error) : NULL;
    if (path)
        conclude(request, path, reply);
    const bool ok = path && (!publishes || publish_run(reply->document, error));
    free(path);
    free(folder);
    free(home);
    return ok;
}

static bool list(const struct request *request, const struct suite_options *options,
                 struct reply *reply, struct error *error)
{
    json_t *cases = suite_list(options, error);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        json_t *record = json_array_get(cases, i);
        json_object_del(record, "place");
        if (!request->has[FLAG_JSON])
            say("%-22s %s", text_of(record, "case"), text_of(record, "title"));
    }
    reply->document = cases ? json_pack("{si so}", "schema", RESULT_SCHEMA, "cases", cases) : NULL;
    return cases != NULL;
}

static void print_comparison(const json_t *comparison)
{
    const json_t *rows = json_object_get(comparison, "metrics");
    say("%-22s %9s %9s  %-7s", "case", "before", "after", "");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        say("%-22s %9s %9s  %-7s %s", text_of(row, "case"),
            format_figure(number_of(row, "before")).text,
            format_figure(number_of(row, "after")).text, text_of(row, "verdict"),
            text_of(row, "unit"));
    }
    say("%s.", counted(count_of(comparison, "regressions"), "regression").text);
}

static bool compare(const struct request *request, struct reply *reply, struct error *error)
{
    json_t *before = suite_read(request->operands[1], error);
    json_t *after = before ? suite_read(request->operands[2], error) : NULL;
    json_t *comparison = after ? compare_runs(before, after) : NULL;
    const bool ok =
        comparison &&
        (flag_of(before, "quick") == flag_of(after, "quick") ||
         fail_input(
             error,
             "only one of the runs is quick, so their sizes differ; compare like with like")) &&
        (json_array_size(json_object_get(comparison, "metrics")) ||
         fail_input(error,
                    "the runs have no measured case in common; repeat one with the other's cases"));
    if (ok) {
        json_object_set_new(comparison, "schema", json_integer(RESULT_SCHEMA));
        reply->document = json_incref(comparison);
        reply->status = count_of(comparison, "regressions") ? STATUS_EXPECTATION_UNMET : 0;
        say_warnings(json_object_get(comparison, "warnings"));
    }
    if (ok && !request->has[FLAG_JSON])
        print_comparison(comparison);
    json_decref(comparison);
    json_decref(after);
    json_decref(before);
    return ok;
}

static bool publish(const struct request *request, struct reply *reply, struct error *error)
{
    json_t *run = suite_read(request->operands[1], error);
    const bool ok = run && publish_run(run, error);
    json_decref(run);
    reply->document = ok ? json_pack("{si ss}", "schema", RESULT_SCHEMA, "status", "done") : NULL;
    return ok;
}

static bool has_form(const struct request *request, const char *word, size_t files)
{
    return request->operand_count == 1 + files && strcmp(request->operands[0], word) == 0;
}

bool command_bench(const struct request *request, struct reply *reply, struct error *error)
{
    const bool lists = has_form(request, "list", 0);
    const bool compares = has_form(request, "compare", 2);
    const bool publishes = has_form(request, "publish", 1);
    const bool chooses = request->has[FLAG_QUICK] || request->has[FLAG_ONLY];
    if (request->operand_count && !lists && !compares && !publishes)
        return fail_input(error, "write `bench`, `bench --only CASE`, `bench list`, "
                                 "`bench compare A.json B.json` or `bench publish RUN.json`");
    if (request->operand_count && (request->has[FLAG_PUBLISH] || request->has[FLAG_REPEATS] ||
                                   request->has[FLAG_DATA] || (chooses && !lists)))
        return fail_input(error, "`bench %.60s` measures nothing; leave out its flags",
                          request->operands[0]);
    if (compares)
        return compare(request, reply, error);
    if (publishes)
        return publish(request, reply, error);
    struct suite_options options;
    const bool ok = read_options(request, &options, error) &&
                    (lists ? list : measure)(request, &options, reply, error);
    names_free(&options.only);
    json_decref(options.devices);
    return ok;
}
