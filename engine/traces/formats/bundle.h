/* A file of named arrays, such as HDF5, an .npz or a Zarr group. Each of those says what it holds
 * and opens it by name; which arrays are the traces and the fields is decided here, for all alike.
 */
#pragma once

#include "traces/catalogue.h"
#include "traces/formats/format.h"

struct bundle;

struct bundle_ops {
    /* Adds what is directly in `group`, which is "" for the root. A missing group is empty. With
     * `deep`, also what is in its groups. */
    bool (*list)(struct bundle *bundle, const char *group, bool deep, struct catalogue *catalogue,
                 struct error *error);
    /* `name` is from the root, with a slash. The array outlives the bundle. */
    struct array *(*open)(struct bundle *bundle, const char *name, struct error *error);
};

/* Each format embeds this first in its own. */
struct bundle {
    const struct bundle_ops *ops;
    const struct location *location;
    bool shows_root; /* users write its names with the first slash */
};

/* A set with only its traces. Gives their name from the root, to free(), also on failure. */
struct trace_set *bundle_open_traces(struct bundle *bundle, const char *format, char **name,
                                     struct error *error);
/* Adds the fields that lie beside the traces of that name. */
bool bundle_add_fields(struct bundle *bundle, struct trace_set *set, const char *traces,
                       enum direction direction, struct warnings *warnings, struct error *error);
/* The array that the location names, or the only one. */
struct array *bundle_open_array(struct bundle *bundle, struct error *error);

static inline const char *bundle_show(const struct bundle *bundle, const char *name)
{
    return name + !bundle->shows_root;
}
