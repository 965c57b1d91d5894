/* The store, as one format among the others. */
#include <string.h>

#include "traces/formats/format.h"
#include "traces/store/store.h"

static const char *without_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static bool recognise(const struct file_start *file)
{
    return store_recognise(file->location.path);
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    if (location->member && strcmp(without_prefix(location->member, "/"), "traces") != 0)
        return hdf5_format.open_set(location, direction, warnings, error);
    return store_open(location->path, warnings, error);
}

/* A field comes through the store, which adds the rows that are still in its journal. */
static struct array *open_array(const struct location *location, struct error *error)
{
    struct warnings ignored = {0};
    struct trace_set *set = store_open(location->path, &ignored, error);
    warnings_free(&ignored);
    if (!set)
        return NULL;
    const char *member = location->member ? location->member : "";
    const char *name = without_prefix(without_prefix(member, "/"), "metadata/");
    struct array *values = trace_set_take_field(set, name);
    trace_set_close(set);
    return values ? values : hdf5_format.open_array(location, error);
}

const struct format store_format = {recognise, open_set, open_array};
