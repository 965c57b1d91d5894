/* Finding the fields that a bundle keeps beside its traces. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/field.h"
#include "traces/formats/bundle.h"
#include "traces/formats/usual_names.h"

#define RESERVED_FIELDS 16 /* room for those with usual names, and for the job's */

struct search {
    struct bundle *bundle;
    struct trace_set *set;
    const char *traces;
    uint64_t rows, columns; /* of the traces, as the job will see them */
    bool transposed;
    enum direction direction;
    struct catalogue found; /* what is in the metadata groups, then what is beside the traces */
    size_t metadata_count;
    struct warnings *warnings;
};

static bool list_metadata_in(struct search *search, const char *group, struct error *error)
{
    struct bundle *bundle = search->bundle;
    struct catalogue inside = {0};
    bool ok = bundle->ops->list(bundle, group, false, &inside, error);
    for (size_t i = 0; ok && i < inside.count; i++) {
        const struct entry *entry = &inside.entries[i];
        if (entry->is_group && is_usual_metadata_name(entry->last_part))
            ok = bundle->ops->list(bundle, entry->name, false, &search->found, error);
    }
    catalogue_free(&inside);
    return ok;
}

static bool list_entries(struct search *search, struct error *error)
{
    const char *traces = search->traces;
    char *group = text_format(error, "%.*s", (int)(strrchr(traces, '/') - traces), traces);
    bool ok = group && list_metadata_in(search, group, error) &&
              (search->found.count || !group[0] || list_metadata_in(search, "", error));
    search->metadata_count = search->found.count;
    ok = ok && search->bundle->ops->list(search->bundle, group, false, &search->found, error);
    free(group);
    for (size_t i = 0; search->transposed && i < search->found.count; i++) {
        struct entry *entry = &search->found.entries[i];
        if (entry->dimensions == 2 && entry->columns == search->rows)
            entry_set_shape(entry, 2, (uint64_t[]){entry->columns, entry->rows});
    }
    return ok;
}

/* An entry without columns is how some tools say that there is no such field. */
static bool is_candidate(const struct search *search, const struct entry *entry)
{
    return !entry->is_group && strcmp(entry->name, search->traces) != 0 &&
           (entry->dimensions != 2 || (entry->columns && (entry->rows || !search->rows)));
}

/* The entry with the surest name for this field; the first of equals. */
static const struct entry *best_entry_for(const struct search *search, const char *field)
{
    const struct entry *best = NULL;
    size_t best_rank = SIZE_MAX;
    for (size_t i = 0; i < search->found.count; i++) {
        const struct entry *entry = &search->found.entries[i];
        struct usual_field usual = usual_field_for(entry->last_part, search->direction);
        if (usual.field && strcmp(usual.field, field) == 0 && usual.rank < best_rank &&
            is_candidate(search, entry)) {
            best = entry;
            best_rank = usual.rank;
        }
    }
    return best;
}

static bool is_named_by_job(const struct search *search, const char *name)
{
    const struct input_config *config = search->bundle->location->config;
    for (size_t i = 0; config && i < config->field_count; i++) {
        if (strcmp(config->fields[i].name, name) == 0)
            return true;
    }
    return false;
}

/* A damaged text or key is a damaged set. Any other field that nobody asked for must not keep the
 * traces from being read. */
static bool add_field(const struct search *search, const struct entry *entry, const char *name,
                      struct error *error)
{
    struct array *values = search->bundle->ops->open(search->bundle, entry->name, error);
    if (values && (!values->unwritten_rows || search->set->traces->unwritten_rows))
        return trace_set_put_field(search->set, name, values, error);
    bool should_open = entry->dimensions < 0 ||
                       (entry->numeric && entry->dimensions > 0 && entry->dimensions <= 2);
    if (!values && should_open && field_name_is_cipher_data(name) && !is_named_by_job(search, name))
        return false;
    if (values)
        error_set(error, ERROR_INPUT, NULL, "%s was not written in full", values->name);
    array_close(values);
    struct error cause = *error;
    return cause.kind == ERROR_INPUT &&
           warnings_add(search->warnings, error, "left out as a field: %s", cause.message);
}

/* Beside the traces there may be anything, such as another channel or another set. */
static bool is_unrelated(const struct search *search, const struct entry *entry)
{
    bool like_the_traces = entry->dimensions == 2 && entry->columns == search->columns &&
                           !is_usual_trace_name(strrchr(search->traces, '/') + 1);
    return entry->rows != search->rows || like_the_traces ||
           (entry->dimensions != 1 && is_usual_trace_name(entry->last_part));
}

static bool is_name_taken(const struct search *search, const struct entry *entry)
{
    return trace_set_field(search->set, entry->last_part) ||
           best_entry_for(search, entry->last_part);
}

static bool consider(const struct search *search, size_t index, struct error *error)
{
    const struct entry *entry = &search->found.entries[index];
    const char *usual = usual_field_for(entry->last_part, search->direction).field;
    if (usual && best_entry_for(search, usual) == entry)
        return add_field(search, entry, usual, error);
    if (entry->dimensions == 0 || (index >= search->metadata_count && is_unrelated(search, entry)))
        return true;

    char cause[128] = "";
    if (entry->dimensions > 0 && entry->rows != search->rows)
        text_append(cause, sizeof cause, "has %" PRIu64 " rows for %" PRIu64 " traces", entry->rows,
                    search->rows);
    else if (entry->dimensions > 0 && !entry->numeric)
        text_append(cause, sizeof cause, "does not hold numbers");
    else if (entry->columns > MAX_FIELD_WIDTH)
        text_append(cause, sizeof cause, "has more than %d values in a row", MAX_FIELD_WIDTH);
    else if (is_name_taken(search, entry))
        text_append(cause, sizeof cause, "has the name of another");
    else if (search->set->field_count + RESERVED_FIELDS >= MAX_FIELDS)
        text_append(cause, sizeof cause, "is one too many");
    else
        return add_field(search, entry, entry->last_part, error);
    return warnings_add(search->warnings, error, "left out as a field: %s:%s %s", search->set->path,
                        bundle_show(search->bundle, entry->name), cause);
}

bool bundle_add_fields(struct bundle *bundle, struct trace_set *set, const char *traces,
                       enum direction direction, struct warnings *warnings, struct error *error)
{
    const struct input_config *config = bundle->location->config;
    bool transposed = config && config->transpose == FLAG_TRUE;
    struct search search = {.bundle = bundle,
                            .set = set,
                            .traces = traces,
                            .rows = transposed ? set->traces->columns : set->traces->rows,
                            .columns = transposed ? set->traces->rows : set->traces->columns,
                            .transposed = transposed,
                            .direction = direction,
                            .warnings = warnings};
    bool ok = list_entries(&search, error);
    for (size_t i = 0; ok && i < search.found.count; i++)
        ok = !is_candidate(&search, &search.found.entries[i]) || consider(&search, i, error);
    if (ok && search.found.incomplete)
        ok = warnings_add(warnings, error,
                          "%s: not all of it could be searched for fields; name them in [input]",
                          set->path);
    catalogue_free(&search.found);
    return ok;
}
