#include "traces/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/hdf5/library.h"
#include "traces/parts/input_parts.h"
#include "traces/where.h"

bool fit_range(struct range *wanted, struct range available, const char *what, const char *setting,
               struct error *error)
{
    struct range fitted = {wanted->begin, wanted->end == RANGE_OPEN ? available.end : wanted->end};
    if (wanted->begin == 0 && wanted->end == RANGE_OPEN)
        fitted = available;
    if (!range_is_empty(fitted) && fitted.begin >= available.begin && fitted.end <= available.end) {
        *wanted = fitted;
        return true;
    }
    char end[32] = "";
    if (wanted->end != RANGE_OPEN)
        text_append(end, sizeof end, "%" PRIu64, wanted->end);
    return fail_setting(error, setting,
                        "the range %" PRIu64 ":%s %s; choose %s within %" PRIu64 ":%" PRIu64
                        " (the end is excluded)",
                        wanted->begin, end,
                        range_is_empty(*wanted) ? "is empty" : "reaches outside what there is",
                        what, available.begin, available.end);
}

static const char *setting_of(const struct input_config *config, const char *name)
{
    for (size_t i = 0; i < config->field_count; i++) {
        if (strcmp(config->fields[i].name, name) == 0)
            return config->fields[i].setting;
    }
    return NULL;
}

bool input_names_field(const struct input_config *config, const char *name)
{
    return setting_of(config, name) != NULL;
}

static bool check_field(const struct input *input, const struct input_config *config,
                        const struct field *field, struct warnings *warnings, struct error *error)
{
    const struct array *traces = input->set->traces;
    const struct array *values = field->values;
    const char *setting = setting_of(config, field->name);
    uint64_t written = values->rows - values->unwritten_rows;
    bool agree = values->rows == traces->rows || values->rows == input->trace_count;
    bool covered = written >= input->traces.end;

    /* An end that the job gives is its word that the rows up to there belong together. */
    if (!covered || (!agree && config->traces.end == RANGE_OPEN)) {
        error_set(error, ERROR_INPUT, setting,
                  "%s has %" PRIu64 " %srows for %s, but %s has %" PRIu64 " traces; ", values->name,
                  written, values->unwritten_rows ? "written " : "", field->name, traces->name,
                  input->trace_count);
        text_append(error->message, sizeof error->message,
                    "name the field that belongs to these traces, or set input.traces = 0:%" PRIu64
                    " if the first rows do%s",
                    min_u64(written, input->trace_count),
                    values->columns == traces->rows || values->rows == traces->columns
                        ? "; if one is transposed, as it looks, change input.transpose"
                        : "");
        return false;
    }
    if (values->columns == 0 || values->columns > MAX_FIELD_WIDTH)
        return fail_setting(error, setting,
                            "%s: it has %" PRIu64 " values in a row, and a field has 1 to %d; name "
                            "another source for %s",
                            values->name, values->columns, MAX_FIELD_WIDTH, field->name);
    return agree || warnings_add(warnings, error,
                                 "%s has %" PRIu64 " rows and %s has %" PRIu64
                                 " traces; they are paired from the first on",
                                 values->name, values->rows, traces->name, input->trace_count);
}

static bool fit_ranges(struct input *input, const struct input_config *config, struct error *error)
{
    const struct array *traces = input->set->traces;
    bool all_of_none =
        !input->trace_count && !config->traces.begin && config->traces.end == RANGE_OPEN;
    input->traces = all_of_none ? (struct range){0, 0} : config->traces;
    input->samples = config->samples;
    if ((all_of_none || fit_range(&input->traces, (struct range){0, input->trace_count}, "traces",
                                  "input.traces", error)) &&
        fit_range(&input->samples, (struct range){0, traces->columns}, "samples", "input.samples",
                  error))
        return true;
    error_prefix(error, "%s", traces->name);
    return false;
}

static bool check_set(struct input *input, const struct input_config *config,
                      struct warnings *warnings, struct error *error)
{
    const struct trace_set *set = input->set;
    input->trace_count = set->traces->rows - set->traces->unwritten_rows;
    if (!fit_ranges(input, config, error))
        return false;
    input->stored_samples = input->samples;
    input->stored_columns = set->traces->columns;
    input->stored_type = set->traces->type;
    input->step = 1;
    for (size_t i = 0; i < set->field_count; i++) {
        if (!check_field(input, config, &set->fields[i], warnings, error))
            return false;
    }
    if (!config->where)
        return true;
    struct where *where = where_compile(config->where, set, "input.where", error);
    bool compiles = where != NULL;
    where_free(where);
    return compiles;
}

bool input_open(struct input *input, const struct input_config *config, struct warnings *warnings,
                struct error *error)
{
    *input = (struct input){.parts = input_parts_find(config, warnings, error)};
    hdf5_lock(); /* a server's threads may all be opening sets */
    input->set = input->parts ? input_parts_open(input->parts, warnings, error) : NULL;
    hdf5_unlock();
    if (!input->set && !error->setting[0])
        error_set(error, error->kind, "input.path", "%s", error->message);
    bool ok = input->set && check_set(input, config, warnings, error);
    if (!ok)
        input_close(input);
    return ok;
}

bool input_adopt(struct input *input, struct trace_set *set, const struct input_config *config,
                 struct warnings *warnings, struct error *error)
{
    *input = (struct input){.set = set, .parts = input_parts_adopt(set, config, warnings, error)};
    bool ok = input->parts && check_set(input, config, warnings, error);
    if (!ok)
        input_close(input);
    return ok;
}

void input_close(struct input *input)
{
    if (input->set) {
        hdf5_lock();
        trace_set_close(input->set);
        hdf5_unlock();
    }
    input_parts_free(input->parts);
    free(input->rejected);
    json_decref(input->preprocessing);
    *input = (struct input){0};
}

void input_drop_rejected(const struct input *input, struct range rows, bool *keep)
{
    for (uint64_t trace = rows.begin; input->rejected && trace < rows.end; trace++)
        keep[trace - rows.begin] &= !input_rejects(input, trace);
}

bool input_fit_samples(const struct input *input, struct range *samples, const char *setting,
                       struct error *error)
{
    if (!fit_range(samples, input->stored_samples, "samples", setting, error))
        return false;
    const struct range wanted = *samples;
    const struct range left = input_stored_range(input, input->samples);
    *samples = range_overlap(input_columns_of(input, wanted), input->samples);
    return !range_is_empty(*samples) ||
           fail_setting(error, setting,
                        "no sample of %" PRIu64 ":%" PRIu64
                        " is left after filtering and aligning; "
                        "choose a wider range, or one within %" PRIu64 ":%" PRIu64,
                        wanted.begin, wanted.end, left.begin, left.end);
}

static json_t *describe_field(const struct field *field)
{
    return json_pack("{s:o, s:s, s:I, s:o}", "name", json_text(field->name), "type",
                     value_type_name(field->values->type), "width",
                     (json_int_t)field->values->columns, "source", json_text(field->values->name));
}

static const char *describe_layout(const struct array *traces)
{
    if (traces->block_rows == 1 && traces->block_columns == traces->columns)
        return "row-major";
    return traces->block_rows == traces->rows && traces->block_columns == 1 ? "column-major"
                                                                            : "chunked";
}

json_t *input_describe_fields(const struct input *input)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < input->set->field_count; i++)
        json_array_append_new(fields, describe_field(&input->set->fields[i]));
    return fields;
}

json_t *input_describe(const struct input *input)
{
    const struct trace_set *set = input->set;
    const struct array *traces = set->traces;
    return json_pack("{s:o, s:s, s:o, s:I, s:I, s:s, s:s, s:[I,I], s:f, s:f, s:o, s:O?}", "path",
                     json_text(set->path), "format", set->format, "source", json_text(traces->name),
                     "traces", (json_int_t)input->trace_count, "samples",
                     (json_int_t)traces->columns, "type", value_type_name(traces->type), "layout",
                     describe_layout(traces), "block", (json_int_t)traces->block_rows,
                     (json_int_t)traces->block_columns, "scale", set->scale, "offset", set->offset,
                     "fields", input_describe_fields(input), "provenance", set->provenance);
}
