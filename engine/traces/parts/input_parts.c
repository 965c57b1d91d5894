#include "traces/parts/input_parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/blank_rows.h"
#include "traces/field_source.h"
#include "traces/joined.h"
#include "traces/parts/series.h"
#include "traces/transposed.h"

struct input_parts {
    const struct input_config *config;
    struct path_list paths;
    struct field_plan *fields;
};

static bool check_traces(const struct array *traces, struct error *error)
{
    if (traces->one_dimensional)
        return fail_input(error,
                          "%s: it has one dimension, and traces need two; reshape it to one row "
                          "for each trace, or set input.transpose = true if it is a single one",
                          traces->name);
    if (traces->type == VALUE_I64 || traces->type == VALUE_U64)
        return fail_input(error,
                          "%s: its samples are %s; save them as 8-, 16- or 32-bit integers, "
                          "float32 or float64",
                          traces->name, value_type_name(traces->type));
    if (traces->rows > MAX_TRACES || traces->columns > MAX_SAMPLES)
        return fail_input(error,
                          "%s: %" PRIu64 " x %" PRIu64 " is beyond the limits of %" PRIu64
                          " traces and %" PRIu64 " samples; split the file",
                          traces->name, traces->rows, traces->columns, MAX_TRACES, MAX_SAMPLES);
    return traces->columns ||
           fail_input(error, "%s: its traces have no samples; check how it was saved",
                      traces->name);
}

/* A key for another format would be ignored, and then the file is not read as the job means. */
static bool check_keys_apply(const struct input_config *config, const char *format,
                             const char *path, struct error *error)
{
    bool is_raw = strcmp(format, "raw") == 0;
    bool is_text = strcmp(format, "csv") == 0;
    const struct {
        const char *setting;
        bool is_idle;
    } keys[] = {
        {"input.type", config->type && !is_raw && !is_text},
        {"input.record_samples", config->record.samples && !is_raw},
        {"input.delimiter", config->text.delimiter && !is_text},
        {"input.decimal", config->text.decimal && !is_text},
        {"input.header_lines", config->text.header_lines.given && !is_text},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].is_idle)
            return fail_setting(error, keys[i].setting,
                                "this has no effect on %s, whose format is %s; remove it", path,
                                format);
    }
    return true;
}

/* One of several parts that is a single column is a single trace. */
static bool orient(struct trace_set *set, const struct location *location, struct error *error)
{
    bool transposed = location->config->transpose == FLAG_TRUE;
    if (transposed && set->negative_zeros)
        return fail_setting(error, "input.transpose",
                            "%s: a store that marks negative zeros cannot be transposed; convert "
                            "it to .npy first",
                            set->path);
    if (transposed || (location->is_part && set->traces->one_dimensional))
        set->traces = transpose_array(set->traces, error);
    bool ok = set->traces != NULL;
    for (size_t i = 0; ok && i < set->field_count; i++) {
        struct field *field = &set->fields[i];
        field->values = orient_field(field->values, field->name, set->traces, transposed, error);
        ok = field->values != NULL;
    }
    return ok;
}

static bool mark_blank_rows(struct trace_set *set, const struct input_parts *parts,
                            struct warnings *warnings, struct error *error)
{
    struct array *traces = set->traces;
    uint64_t filled = traces->rows;
    /* A store counts only the rows that were committed. */
    bool ok = strcmp(set->format, "store") == 0 ||
              (!traces->unwritten_rows && parts->config->traces.end != RANGE_OPEN) ||
              count_filled_rows(traces, parts->paths.count == 1, &filled, warnings, error);
    traces->unwritten_rows = traces->rows - filled;
    return ok;
}

static struct trace_set *open_location(const struct input_parts *parts, size_t index,
                                       const struct location *location, struct warnings *warnings,
                                       struct error *error)
{
    const struct input_config *config = parts->config;
    const struct format *format = format_of(location, error);
    struct trace_set *set =
        format ? format->open_set(location, config->direction, warnings, error) : NULL;
    if (!set && location->member != config->dataset && strcmp(error->setting, "input.dataset") == 0)
        error->setting[0] = '\0'; /* the path named the member */
    if (set && check_keys_apply(config, set->format, set->path, error) &&
        orient(set, location, error) && check_traces(set->traces, error) &&
        mark_blank_rows(set, parts, warnings, error) &&
        add_part_fields(set, index, format, location, parts->fields, error))
        return set;
    trace_set_close(set);
    return NULL;
}

static struct trace_set *open_part(void *context, size_t index, struct warnings *warnings,
                                   struct error *error)
{
    const struct input_parts *parts = context;
    const struct input_config *config = parts->config;
    char *path = text_copy(parts->paths.paths[index], error);
    if (!path)
        return NULL;
    const char *member = cut_off_member(path);
    struct location location = {.path = path,
                                .member = member ? member : config->dataset,
                                .setting = "input.dataset",
                                .config = config,
                                .direction = config->direction,
                                .allow_external = config->allow_external == FLAG_TRUE,
                                .is_part = parts->paths.count > 1};
    struct trace_set *set = NULL;
    if (member && config->dataset)
        error_set(error, ERROR_INPUT, "input.dataset",
                  "%s: the path names the dataset '%s' already; name it only once", path, member);
    else
        set = open_location(parts, index, &location, warnings, error);
    free(path);
    return set;
}

struct input_parts *input_parts_find(const struct input_config *config, struct warnings *warnings,
                                     struct error *error)
{
    struct input_parts *parts = allocate(1, sizeof *parts, error);
    if (!parts)
        return NULL;
    parts->config = config;
    struct path_list items = {0};
    if (path_list_split(&items, ".", config->path, error) &&
        list_parts(&parts->paths, &items, config->gaps, warnings, error))
        parts->fields = field_plan_create(config, parts->paths.count, warnings, error);
    path_list_free(&items);
    if (parts->fields)
        return parts;
    input_parts_free(parts);
    return NULL;
}

struct trace_set *input_parts_open(struct input_parts *parts, struct warnings *warnings,
                                   struct error *error)
{
    struct parts all = {.count = parts->paths.count, .context = parts, .open = open_part};
    struct trace_set *set = all.count == 1
                                ? open_part(parts, 0, warnings, error)
                                : join_sets(parts->config->path, all,
                                            field_plan_part_field(parts->fields), warnings, error);
    if (set && check_traces(set->traces, error) && add_spanning_fields(set, parts->fields, error))
        return set;
    trace_set_close(set);
    return NULL;
}

struct input_parts *input_parts_adopt(struct trace_set *set, const struct input_config *config,
                                      struct warnings *warnings, struct error *error)
{
    struct input_parts *parts = allocate(1, sizeof *parts, error);
    if (!parts)
        return NULL;
    struct location location = {.path = set->path, .config = config};
    parts->fields = field_plan_create(config, 1, warnings, error);
    if (parts->fields && check_keys_apply(config, set->format, set->path, error) &&
        orient(set, &location, error) &&
        add_part_fields(set, 0, &store_format, &location, parts->fields, error) &&
        add_spanning_fields(set, parts->fields, error))
        return parts;
    input_parts_free(parts);
    return NULL;
}

const struct path_list *input_parts_paths(const struct input_parts *parts)
{
    return &parts->paths;
}

void input_parts_free(struct input_parts *parts)
{
    if (!parts)
        return;
    field_plan_free(parts->fields);
    path_list_free(&parts->paths);
    free(parts);
}
