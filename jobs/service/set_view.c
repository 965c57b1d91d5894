#include "service/set_view.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "run/run.h"
#include "tally.h"
#include "traces/formats/format.h"
#include "traces/parts/input_parts.h"
#include "traces/store/journal.h"

/* FNV-1a. */
static uint64_t mix(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    return hash;
}

static uint64_t mix_identity(uint64_t hash, const struct stat *file)
{
    return mix(mix(hash, &file->st_dev, sizeof file->st_dev), &file->st_ino, sizeof file->st_ino);
}

/* A store under capture changes all the time, but what counts of it only with its journal. */
static uint64_t mix_file(uint64_t hash, const char *path)
{
    char name[PATH_MAX + sizeof JOURNAL_SUFFIX];
    struct stat file = {0};
    struct stat journal = {0};
    snprintf(name, sizeof name, "%s" JOURNAL_SUFFIX, path);
    stat(path, &file);
    const struct stat *telling = stat(name, &journal) == 0 ? &journal : &file;
    hash = mix_identity(mix_identity(hash, &file), &journal);
    hash = mix(hash, &telling->st_size, sizeof telling->st_size);
    return mix(hash, &telling->st_ctim, sizeof telling->st_ctim);
}

uint64_t set_signature(const struct job *job)
{
    uint64_t hash = 0xcbf29ce484222325;
    if (names_a_file(job->input.path))
        return mix_file(hash, job->input.path);
    struct error ignored;
    struct warnings unheard = {0};
    struct input_parts *parts = input_parts_find(&job->input, &unheard, &ignored);
    for (size_t i = 0; parts && i < input_parts_paths(parts)->count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s", input_parts_paths(parts)->paths[i]);
        cut_off_member(path);
        hash = mix_file(hash, path);
    }
    input_parts_free(parts);
    warnings_free(&unheard);
    return hash;
}

/* Its start and settings, without the counts that change as it goes on; to free(). */
static char *name_capture(json_t *record)
{
    json_t *lasting = json_copy(record);
    json_t *counts = tally_to_json(&(struct tally){0});
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
        json_object_del(lasting, json_object_iter_key(at));
    char *name = json_dumps(lasting, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(counts);
    json_decref(lasting);
    return name;
}

/* The files inside a project's folder can change unnoticed. */
static bool has_project_folder(const struct path_list *parts)
{
    struct stat file;
    for (size_t i = 0; i < parts->count; i++) {
        if (stat(parts->paths[i], &file) == 0 && S_ISDIR(file.st_mode))
            return true;
    }
    return false;
}

/* Only a captured store grows without changing what it had, unless a repair has given traces up or
 * another program has changed its units. */
static uint64_t find_lineage(const struct set_view *view, const char *path)
{
    const struct trace_set *set = view->input.set;
    if (has_project_folder(input_parts_paths(view->input.parts)))
        return view->serial;
    struct stat file;
    json_t *first = json_array_get(json_object_get(set->provenance, "captures"), 0);
    const bool is_store =
        strcmp(set->format, "store") == 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode);
    char *capture = first && is_store ? name_capture(first) : NULL;
    if (!capture)
        return view->signature;
    const double terms[] = {
        set->scale, set->offset, (double)set->traces->columns,
        (double)json_array_size(json_object_get(set->provenance, "lossy_repairs"))};
    const uint64_t lineage = mix(mix_identity(1, &file), capture, strlen(capture));
    free(capture);
    return mix(lineage, terms, sizeof terms);
}

struct set_view *set_view_open(const struct job *job, uint64_t signature, struct error *error)
{
    static atomic_uint_least64_t last_serial;
    struct set_view *view = allocate(1, sizeof *view, error);
    struct warnings warnings = {0};
    if (view && input_open(&view->input, &job->input, &warnings, error)) {
        view->description = input_describe(&view->input);
        if (range_length(view->input.traces) < view->input.trace_count)
            json_object_set_new(view->description, "traces_chosen", json_range(view->input.traces));
        struct tally tally;
        if (tally_of_store(view->input.set->provenance, view->input.set->traces->rows, &tally))
            json_object_set_new(view->description, "capture", tally_to_json(&tally));
        json_object_set_new(view->description, "warnings", json_warnings(&warnings));
        view->signature = signature;
        view->serial = ++last_serial;
        view->lineage = find_lineage(view, job->input.path);
        view->is_growing = flag_of(view->input.set->provenance, "unfinished");
        view->references = 1;
    } else {
        free(view);
        view = NULL;
    }
    warnings_free(&warnings);
    return view;
}

void set_view_release(struct set_view *view)
{
    if (!view || --view->references > 0)
        return;
    json_decref(view->description);
    input_close(&view->input);
    free(view);
}
