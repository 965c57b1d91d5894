#include "traces/trace_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct trace_set *trace_set_create(const char *path, const char *format, struct error *error)
{
    struct trace_set *set = allocate(1, sizeof *set, error);
    if (!set)
        return NULL;
    *set = (struct trace_set){.path = text_copy(path, error), .format = format, .scale = 1};
    set->fields = allocate(MAX_FIELDS, sizeof *set->fields, error);
    if (set->path && set->fields)
        return set;
    trace_set_close(set);
    return NULL;
}

struct trace_set *trace_set_around(struct array *traces, const char *path, const char *format,
                                   struct error *error)
{
    struct trace_set *set = traces ? trace_set_create(path, format, error) : NULL;
    if (set)
        set->traces = traces;
    else
        array_close(traces);
    return set;
}

void trace_set_close(struct trace_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->field_count; i++) {
        array_close(set->fields[i].values);
        free(set->fields[i].name);
    }
    array_close(set->traces);
    array_close(set->negative_zeros);
    json_decref(set->provenance);
    free(set->fields);
    free(set->path);
    free(set);
}

static struct field *find_field(const struct trace_set *set, const char *name)
{
    for (size_t i = 0; i < set->field_count; i++) {
        if (strcmp(set->fields[i].name, name) == 0)
            return &set->fields[i];
    }
    return NULL;
}

static struct field *add_field(struct trace_set *set, const char *name, struct error *error)
{
    if (set->field_count == MAX_FIELDS) {
        error_set(error, ERROR_INPUT, NULL,
                  "%s: more than %d fields; copy the ones you need to a new file", set->path,
                  MAX_FIELDS);
        return NULL;
    }
    struct field *field = &set->fields[set->field_count];
    field->name = text_copy(name, error);
    set->field_count += field->name != NULL;
    return field->name ? field : NULL;
}

struct field *trace_set_put_field(struct trace_set *set, const char *name, struct array *values,
                                  struct error *error)
{
    struct field *field = find_field(set, name);
    if (!field)
        field = add_field(set, name, error);
    if (!field) {
        array_close(values);
        return NULL;
    }
    array_close(field->values);
    field->values = values;
    return field;
}

struct array *trace_set_take_field(struct trace_set *set, const char *name)
{
    struct field *field = find_field(set, name);
    struct array *values = field ? field->values : NULL;
    if (field)
        field->values = NULL;
    return values;
}

void trace_set_drop_field(struct trace_set *set, const char *name)
{
    struct field *field = find_field(set, name);
    if (!field)
        return;
    array_close(field->values);
    free(field->name);
    struct field *last = &set->fields[--set->field_count];
    memmove(field, field + 1, (size_t)(last - field) * sizeof *field);
    *last = (struct field){0};
}

const struct field *trace_set_field(const struct trace_set *set, const char *name)
{
    return find_field(set, name);
}
