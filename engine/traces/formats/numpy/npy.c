/* NumPy's formats: an .npy with one array or with records, a set of them, and the .npz archive. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "traces/bytes/zip.h"
#include "traces/formats/numpy/npy_array.h"
#include "traces/formats/numpy/npy_bundle.h"

typedef bool bundle_opener(struct npy_bundle *numpy, const struct location *location,
                           struct error *error);

/* An export says whether its textins are ciphertexts. */
static enum direction direction_of(const struct trace_set *set, enum direction of_job)
{
    const char *noted = json_string_value(json_object_get(set->provenance, "direction"));
    return of_job == DIRECTION_UNSET && noted && strcmp(noted, "decrypt") == 0 ? DIRECTION_DECRYPT
                                                                               : of_job;
}

static struct trace_set *open_bundled_set(struct npy_bundle *numpy, const char *format,
                                          enum direction direction, struct warnings *warnings,
                                          struct error *error)
{
    char *name = NULL;
    struct trace_set *set = bundle_open_traces(&numpy->bundle, format, &name, error);
    bool ok =
        set && npy_bundle_read_meta(numpy, set, warnings, error) &&
        bundle_add_fields(&numpy->bundle, set, name, direction_of(set, direction), warnings, error);
    free(name);
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}

static struct array *open_bundled_array(bundle_opener *open, const struct location *location,
                                        struct error *error)
{
    struct npy_bundle numpy;
    struct array *array =
        open(&numpy, location, error) ? bundle_open_array(&numpy.bundle, error) : NULL;
    npy_bundle_close(&numpy);
    return array;
}

struct outline {
    bool has_records;
    uint64_t surplus_bytes; /* after the values */
};

static bool read_outline(const char *path, struct outline *outline, struct error *error)
{
    struct npy_description description;
    struct source *source = source_open_file(path, error);
    bool ok = source && npy_describe(&description, source, error);
    if (ok) {
        uint64_t bytes = description.record_bytes; /* if this wraps, the array is refused */
        for (size_t i = 0; i < min_u64(description.dimensions, NPY_MAX_DIMENSIONS); i++)
            bytes *= description.shape[i];
        *outline = (struct outline){description.has_records,
                                    source->size - description.data_offset - bytes};
    }
    source_close(source);
    return ok;
}

static struct array *open_plain_array(const struct location *location, struct error *error)
{
    if (!location->member)
        return npy_plain_array_open(source_open_file(location->path, error), error);
    error_set(error, ERROR_INPUT, location->setting,
              "%s: an .npy file is one array, with no dataset '%s' inside", location->path,
              location->member);
    return NULL;
}

static struct array *npy_open_array(const struct location *location, struct error *error)
{
    struct outline outline;
    if (!read_outline(location->path, &outline, error))
        return NULL;
    return outline.has_records || (location->member && npy_names_a_set(location->path))
               ? open_bundled_array(npy_bundle_open_file, location, error)
               : open_plain_array(location, error);
}

static struct trace_set *npy_open_set(const struct location *location, enum direction direction,
                                      struct warnings *warnings, struct error *error)
{
    struct outline outline;
    if (!read_outline(location->path, &outline, error))
        return NULL;
    struct trace_set *set = NULL;
    if (outline.has_records || npy_names_a_set(location->path)) {
        struct npy_bundle numpy;
        if (npy_bundle_open_file(&numpy, location, error))
            set = open_bundled_set(&numpy, "npy", direction, warnings, error);
        npy_bundle_close(&numpy);
    } else {
        set = trace_set_around(open_plain_array(location, error), location->path, "npy", error);
    }
    if (set && (!outline.surplus_bytes ||
                warnings_add(warnings, error,
                             "%s: %" PRIu64 " bytes follow the array and are not read, as when "
                             "numpy.save is called twice on one file",
                             location->path, outline.surplus_bytes)))
        return set;
    trace_set_close(set);
    return NULL;
}

static bool npy_recognise(const struct file_start *file)
{
    return memcmp(file->bytes, NPY_MAGIC, strlen(NPY_MAGIC)) == 0;
}

const struct format npy_format = {npy_recognise, npy_open_set, npy_open_array};

static struct array *npz_open_array(const struct location *location, struct error *error)
{
    return open_bundled_array(npy_bundle_open_archive, location, error);
}

static struct trace_set *npz_open_set(const struct location *location, enum direction direction,
                                      struct warnings *warnings, struct error *error)
{
    struct npy_bundle numpy;
    struct trace_set *set = npy_bundle_open_archive(&numpy, location, error)
                                ? open_bundled_set(&numpy, "npz", direction, warnings, error)
                                : NULL;
    npy_bundle_close(&numpy);
    return set;
}

static bool npz_recognise(const struct file_start *file)
{
    return is_zip(file->bytes);
}

const struct format npz_format = {npz_recognise, npz_open_set, npz_open_array};
