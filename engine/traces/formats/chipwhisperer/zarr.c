/* ChipWhisperer 7's projects, which are Zarr groups, in a folder or zipped. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/bundle.h"
#include "traces/formats/chipwhisperer/project_files.h"
#include "traces/formats/chipwhisperer/zarr_array.h"

#define DESCRIPTION "zarr.json"
#define MAX_DEPTH 4

struct zarr_bundle {
    struct bundle bundle;
    struct container *files;
    json_t *attributes; /* of the root */
    uint64_t traces;    /* of the rows that are reserved; RANGE_OPEN if it does not say */
    bool opens_traces;
};

struct node_name {
    char text[PATH_MAX];
};

/* `name` is from the root, with a slash, or "" for the root. */
static struct node_name inside(const char *name, const char *file)
{
    struct node_name full = {""};
    text_append(full.text, sizeof full.text, "%s%s%s", name + (name[0] == '/'), name[0] ? "/" : "",
                file);
    return full;
}

static json_t *read_description(const struct zarr_bundle *zarr, const char *name,
                                struct error *error)
{
    struct node_name file = inside(name, DESCRIPTION);
    char *text = container_read_text(zarr->files, file.text, error);
    if (!text)
        return NULL;
    json_error_t cause = {0};
    json_t *description = json_loads(text, JSON_REJECT_DUPLICATES, &cause);
    free(text);
    if (json_integer_value(json_object_get(description, "zarr_format")) == 3)
        return description;
    error_set(error, ERROR_INPUT, NULL,
              "%s: its %s is damaged: %s; restore the project from a copy",
              zarr->bundle.location->path, file.text,
              description ? "it does not give zarr_format 3" : cause.text);
    json_decref(description);
    return NULL;
}

static bool is_group(const json_t *description)
{
    const char *kind = json_string_value(json_object_get(description, "node_type"));
    return kind && strcmp(kind, "group") == 0;
}

static void inspect(const struct zarr_bundle *zarr, struct entry *entry)
{
    struct error ignored;
    json_t *description = read_description(zarr, entry->name, &ignored);
    uint64_t shape[2];
    size_t dimensions = zarr_shape(json_object_get(description, "shape"), shape);
    shape[0] = min_u64(shape[0], zarr->traces);
    if (dimensions != SIZE_MAX)
        entry_set_shape(entry, dimensions, shape);
    entry->numeric = zarr_holds_numbers(description);
    entry->is_group = is_group(description);
    json_decref(description);
}

/* The project notes which of its arrays a capture never filled. */
static bool exists(const struct zarr_bundle *zarr, const char *group, const char *name)
{
    struct node_name full = {""};
    text_append(full.text, sizeof full.text, "%s/%s", group, name);
    return container_has(zarr->files, inside(full.text, DESCRIPTION).text) &&
           (group[0] ||
            !json_is_false(json_object_get(json_object_get(zarr->attributes, name), "exists")));
}

static bool list_to_depth(const struct zarr_bundle *zarr, const char *group, unsigned depth,
                          struct catalogue *catalogue, struct error *error)
{
    struct names names;
    bool ok = container_list(zarr->files, inside(group, "").text, "", &names, error);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (!exists(zarr, group, names.items[i]))
            continue;
        if (catalogue->count >= MAX_ENTRIES) {
            catalogue->incomplete = true;
            break;
        }
        struct entry *entry = catalogue_add(catalogue, group, names.items[i], error);
        if (entry)
            inspect(zarr, entry);
        ok = entry && (!depth || !entry->is_group ||
                       list_to_depth(zarr, entry->name, depth - 1, catalogue, error));
    }
    names_free(&names);
    return ok;
}

static bool list(struct bundle *bundle, const char *group, bool deep, struct catalogue *catalogue,
                 struct error *error)
{
    return list_to_depth((struct zarr_bundle *)bundle, group, deep ? MAX_DEPTH : 0, catalogue,
                         error);
}

static struct array *open_by_name(struct bundle *bundle, const char *name, struct error *error)
{
    const struct zarr_bundle *zarr = (struct zarr_bundle *)bundle;
    struct node_name shown = {""};
    text_append(shown.text, sizeof shown.text, "%s:%s", bundle->location->path, name + 1);
    if (!container_has(zarr->files, inside(name, DESCRIPTION).text)) {
        error_set(error, ERROR_INPUT, NULL, "%s: there is no dataset '%s'", bundle->location->path,
                  name + 1);
        return NULL;
    }
    json_t *description = read_description(zarr, name, error);
    struct array *array = NULL;
    if (is_group(description))
        error_set(error, ERROR_INPUT, NULL, "%s: this is a group; name a dataset inside it",
                  shown.text);
    else if (description)
        array = zarr_array_open(zarr->files, inside(name, "").text, description, zarr->traces,
                                zarr->opens_traces, shown.text, error);
    json_decref(description);
    return array;
}

static bool has_version_2(const struct container *files)
{
    return container_has(files, ".zgroup") || container_has(files, ".zarray");
}

static bool read_root(struct zarr_bundle *zarr, struct error *error)
{
    const char *path = zarr->bundle.location->path;
    if (!container_has(zarr->files, DESCRIPTION) && has_version_2(zarr->files))
        return fail_input(error,
                          "%s: this is Zarr version 2, and only version 3 is read; save it again "
                          "with zarr_format=3 and compressors=None",
                          path);
    json_t *root = read_description(zarr, "", error);
    if (!root)
        return false;
    zarr->attributes = json_incref(json_object_get(root, "attributes"));
    bool ok = is_group(root) ||
              fail_input(
                  error,
                  "%s: this is a single Zarr array; name the project, which is the group around it",
                  path);
    json_decref(root);
    const json_t *count = json_object_get(zarr->attributes, "len");
    zarr->traces = count ? (uint64_t)json_integer_value(count) : RANGE_OPEN;
    return ok && (!count || (json_is_integer(count) && json_integer_value(count) >= 0) ||
                  fail_input(error,
                             "%s: the 'len' in its " DESCRIPTION
                             " is no number of traces; restore the project from a copy",
                             path));
}

/* Needs close_bundle, also on failure. */
static bool open_bundle(struct zarr_bundle *zarr, const struct location *location,
                        struct error *error)
{
    static const struct bundle_ops ops = {list, open_by_name};
    const char *named = NULL;
    *zarr = (struct zarr_bundle){.bundle = {.ops = &ops, .location = location},
                                 .files = project_files_open(location, &named, error)};
    return zarr->files && read_root(zarr, error);
}

static void close_bundle(struct zarr_bundle *zarr)
{
    container_close(zarr->files);
    json_decref(zarr->attributes);
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    struct zarr_bundle zarr;
    char *name = NULL;
    bool ok = open_bundle(&zarr, location, error);
    zarr.opens_traces = true;
    struct trace_set *set = ok ? bundle_open_traces(&zarr.bundle, "zarr", &name, error) : NULL;
    zarr.opens_traces = false;
    ok = set && bundle_add_fields(&zarr.bundle, set, name, direction, warnings, error);
    free(name);
    close_bundle(&zarr);
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}

static struct array *open_array(const struct location *location, struct error *error)
{
    struct zarr_bundle zarr;
    struct array *array =
        open_bundle(&zarr, location, error) ? bundle_open_array(&zarr.bundle, error) : NULL;
    close_bundle(&zarr);
    return array;
}

static bool recognise(const struct file_start *file)
{
    if (file->bytes[0] == '{')
        return strcmp(path_last_part(file->location.path), DESCRIPTION) == 0;
    struct container *files = project_files_peek(file);
    bool found = files && (container_has(files, DESCRIPTION) || has_version_2(files));
    container_close(files);
    return found;
}

const struct format zarr_format = {recognise, open_set, open_array};
