/* The page's reader of the benchmark's files: {"date", "commit", "machine", "cases": [{"case",
 * ...}]}
 */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/fence.h"
#include "base/files.h"
#include "run/run.h"
#include "service/operations.h"
#include "traces/formats/format.h"

/* Numbers at any depth, under names joined by dots. */
static void gather_metrics(json_t *metrics, const char *prefix, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        char name[256];
        snprintf(name, sizeof name, "%s%s%s", prefix, *prefix ? "." : "", key);
        if (json_is_number(value))
            json_object_set(metrics, name, value);
        else if (strcmp(name, "targets") != 0)
            gather_metrics(metrics, name, value);
    }
}

static json_t *describe_run(const json_t *file)
{
    json_t *cases = json_object();
    const json_t *listed = json_object_get(file, "cases");
    for (size_t i = 0; i < json_array_size(listed); i++) {
        json_t *record = json_array_get(listed, i);
        json_t *metrics = json_object();
        gather_metrics(metrics, "", record);
        /* A quick run has smaller data, so its figures are another series. */
        char name[256];
        snprintf(name, sizeof name, "%s%s", text_of(record, "case"),
                 flag_of(file, "quick") ? " (quick)" : "");
        json_object_set_new(cases, name,
                            json_pack("{so sO? sO?}", "metrics", metrics, "targets",
                                      json_object_get(record, "targets"), "met",
                                      json_object_get(record, "met")));
    }
    return json_pack("{ss sO? sO? so}", "date", text_of(file, "date"), "commit",
                     json_object_get(file, "commit"), "machine", json_object_get(file, "machine"),
                     "cases", cases);
}

/* In order of date. A run that was published is in two of the folders, and counts once. */
static void insert_run(json_t *runs, json_t *run)
{
    size_t place = 0;
    bool is_new = true;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *other = json_array_get(runs, i);
        place += strcmp(text_of(other, "date"), text_of(run, "date")) <= 0;
        is_new &= !json_equal(other, run);
    }
    if (is_new)
        json_array_insert(runs, place, run);
    json_decref(run);
}

static bool add_file(json_t *runs, const char *path, struct warnings *warnings, struct error *error)
{
    json_t *file = names_a_file(path) ? json_load_file(path, 0, NULL) : NULL;
    const bool is_run = *text_of(file, "date") && json_is_array(json_object_get(file, "cases"));
    if (is_run)
        insert_run(runs, describe_run(file));
    json_decref(file);
    return is_run || warnings_add(warnings, error, "%s: left out, since it is no benchmark", path);
}

static bool add_folder(json_t *runs, const char *top, const char *below, bool is_own,
                       struct warnings *warnings, struct error *error)
{
    char *folder = path_join(top, below, error);
    DIR *listing = folder ? opendir(folder) : NULL;
    bool ok = folder != NULL;
    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));) {
        char *path = path_join(folder, entry->d_name, error);
        ok = path && (!text_ends_with(path, ".json") || !(is_own || fence_holds(path)) ||
                      add_file(runs, path, warnings, error));
        free(path);
    }
    if (listing)
        closedir(listing);
    free(folder);
    return ok;
}

bool do_list_benchmarks(struct call *call, struct error *error)
{
    const struct service *service = call->service;
    struct warnings warnings = {0};
    json_t *runs = json_array();
    bool ok = add_folder(runs, service->queue.home, "bench", true, &warnings, error);
    for (size_t i = 0; ok && i < service->folders.count; i++)
        ok = add_folder(runs, service->folders.items[i], "bench/history", false, &warnings, error);
    ok = ok &&
         call_answer(call, json_pack("{sO so}", "runs", runs, "warnings", json_warnings(&warnings)),
                     error);
    json_decref(runs);
    warnings_free(&warnings);
    return ok;
}
