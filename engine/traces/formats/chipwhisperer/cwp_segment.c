#include "traces/formats/chipwhisperer/cwp_segment.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/chipwhisperer/settings_file.h"
#include "traces/formats/numpy/npy_array.h"
#include "traces/formats/usual_names.h"

static bool parse_count(const json_t *keys, const char *key, uint64_t *count)
{
    const char *text = json_string_value(json_object_get(keys, key));
    if (!text || !text[0] || text[strspn(text, "0123456789")])
        return false;
    *count = strtoull(text, NULL, 10);
    return true;
}

bool segment_parse(struct segment *segment, const char *name, char *text, struct error *error)
{
    *segment = (struct segment){.provenance = json_object()};
    const char *prefix = NULL;
    struct section_reader reader = {.section = SEGMENT_SECTION};
    reader.rest = text;
    while (section_next_key(&reader)) {
        if (strcmp(reader.key, "prefix") == 0)
            prefix = strcmp(reader.value, "None") == 0 ? "" : reader.value;
        json_object_set_new(segment->provenance, reader.key, json_text(reader.value));
    }
    const char *format = json_string_value(json_object_get(segment->provenance, "format"));
    if (format && strcmp(format, "native") != 0)
        return fail_input(error,
                          "%s: its traces are in the format '%s', and only 'native' is read; "
                          "save the project again with ChipWhisperer",
                          name, format);
    if (!prefix || !parse_count(segment->provenance, "numTraces", &segment->traces) ||
        !parse_count(segment->provenance, "numPoints", &segment->samples))
        return fail_input(
            error,
            "%s: it does not give prefix, numTraces and numPoints under " SEGMENT_SECTION
            ", so it is damaged; restore it, or name the .npy files themselves",
            name);
    /* The set's own shape says these, and for all segments. */
    json_object_del(segment->provenance, "numTraces");
    json_object_del(segment->provenance, "numPoints");
    segment->prefix =
        text_format(error, "%.*s%s", (int)(path_last_part(name) - name), name, prefix);
    return segment->prefix;
}

void segment_free(struct segment *segment)
{
    free(segment->prefix);
    json_decref(segment->provenance);
    *segment = (struct segment){0};
}

static void name_file(char file[PATH_MAX], const struct segment *segment, const char *array)
{
    file[0] = '\0';
    text_append(file, PATH_MAX, "%s%s.npy", segment->prefix, array);
}

static struct array *open_traces(const struct segment *segment, const struct container *files,
                                 struct error *error)
{
    char file[PATH_MAX];
    name_file(file, segment, "traces");
    struct array *traces = npy_plain_array_open(container_open_file(files, file, error), error);
    if (!traces)
        return NULL;
    if (traces->rows >= segment->traces && traces->columns == segment->samples) {
        traces->unwritten_rows = traces->rows - segment->traces;
        return traces;
    }
    error_set(error, ERROR_INPUT, NULL,
              "%s: it has %" PRIu64 " x %" PRIu64 " samples, but its .cfg file counts %" PRIu64
              " x %" PRIu64 "; restore the project, or name this file itself",
              traces->name, traces->rows, traces->columns, segment->traces, segment->samples);
    array_close(traces);
    return NULL;
}

/* Where a capture had no such text, ChipWhisperer saves a pickled list of None. */
static bool add_field(struct trace_set *set, const struct container *files, const char *file,
                      const char *field, struct warnings *warnings, struct error *error)
{
    struct npy_description description;
    struct source *source = container_open_file(files, file, error);
    bool ok = source && npy_describe(&description, source, error);
    if (ok && !description.has_records && description.members->other) {
        ok = warnings_add(warnings, error, "left out as a field: %s: it holds %s", source->name,
                          description.members->other);
    } else if (ok && (description.dimensions != 2 || description.shape[1])) {
        struct array *values = npy_plain_array_open(source, error);
        return values && trace_set_put_field(set, field, values, error);
    }
    source_close(source);
    return ok;
}

struct trace_set *segment_open(const struct segment *segment, const struct container *files,
                               enum direction direction, struct warnings *warnings,
                               struct error *error)
{
    static const char *const arrays[] = {"textin", "textout", "keylist"};
    struct array *traces = open_traces(segment, files, error);
    struct trace_set *set = trace_set_around(traces, traces ? traces->name : "", "cwp", error);
    if (!set)
        return NULL;
    set->provenance = json_incref(segment->provenance);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(arrays); i++) {
        char file[PATH_MAX];
        name_file(file, segment, arrays[i]);
        bool is_optional = strcmp(arrays[i], "keylist") == 0;
        if (container_has(files, file))
            ok = add_field(set, files, file, usual_field_for(arrays[i], direction).field, warnings,
                           error);
        else if (!is_optional)
            ok = warnings_add(warnings, error, "left out as a field: %s is missing", file);
    }
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}
