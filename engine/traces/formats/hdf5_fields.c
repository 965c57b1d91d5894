#include "traces/formats/hdf5_fields.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/usual_names.h"
#include "traces/hdf5/catalogue.h"
#include "traces/hdf5/dataset.h"

struct search {
    struct trace_set *set;
    hid_t file;
    enum direction direction;
    struct catalogue found; /* what is in the metadata group, then what is beside the traces */
    size_t metadata_count;
    struct warnings *warnings;
};

static bool list_entries(struct search *search, const char *traces, struct error *error)
{
    char *group = text_format(error, "%.*s/metadata", (int)(strrchr(traces, '/') - traces), traces);
    if (!group)
        return false;
    bool ok = catalogue_add(&search->found, search->file, group, false, error) &&
              (search->found.count ||
               catalogue_add(&search->found, search->file, "/metadata", false, error));
    search->metadata_count = search->found.count;
    group[strlen(group) - strlen("/metadata")] = '\0';
    ok = ok && catalogue_add(&search->found, search->file, group, false, error);
    free(group);
    return ok;
}

/* The entry with the surest name for this field; the first of equals. */
static const struct entry *best_entry_for(const struct search *search, const char *field)
{
    const struct entry *best = NULL;
    size_t best_rank = SIZE_MAX;
    for (size_t i = 0; i < search->found.count; i++) {
        const struct entry *entry = &search->found.entries[i];
        struct usual_field usual = usual_field_for(entry->last_part, search->direction);
        if (usual.field && strcmp(usual.field, field) == 0 && usual.rank < best_rank) {
            best = entry;
            best_rank = usual.rank;
        }
    }
    return best;
}

/* A field that nobody asked for must not keep the traces from being read. */
static bool add_field(const struct search *search, const struct entry *entry, const char *name,
                      struct error *error)
{
    struct array *values = dataset_open(search->file, search->set->path, entry->name, NULL, error);
    if (values && (!values->unwritten_rows || search->set->traces->unwritten_rows))
        return trace_set_put_field(search->set, name, values, error);
    if (values)
        error_set(error, ERROR_INPUT, NULL, "%s was not written in full", values->name);
    array_close(values);
    struct error cause = *error;
    return cause.kind == ERROR_INPUT &&
           warnings_add(search->warnings, error, "left out as a field: %s", cause.message);
}

static bool consider(const struct search *search, size_t index, struct error *error)
{
    const struct entry *entry = &search->found.entries[index];
    const struct trace_set *set = search->set;
    const char *usual = usual_field_for(entry->last_part, search->direction).field;
    if (entry->columns == 0 && entry->dimensions == 2)
        return true; /* how some tools say that there is none */
    if (usual && best_entry_for(search, usual) == entry)
        return add_field(search, entry, usual, error);
    if (index >= search->metadata_count || !entry->numeric || entry->dimensions == 0)
        return true;
    if (entry->rows != set->traces->rows)
        return warnings_add(search->warnings, error,
                            "left out as a field: %s:%s has %" PRIu64 " rows for %" PRIu64
                            " traces",
                            set->path, entry->name, entry->rows, set->traces->rows);
    if (entry->columns > MAX_FIELD_WIDTH)
        return warnings_add(search->warnings, error,
                            "left out as a field: %s:%s has more than %d values in a row",
                            set->path, entry->name, MAX_FIELD_WIDTH);
    return add_field(search, entry, entry->last_part, error);
}

bool hdf5_add_fields(struct trace_set *set, hid_t file, const char *traces,
                     enum direction direction, struct warnings *warnings, struct error *error)
{
    struct search search = {.set = set, .file = file, .direction = direction, .warnings = warnings};
    bool ok = list_entries(&search, traces, error);
    for (size_t i = 0; ok && i < search.found.count; i++)
        ok = strcmp(search.found.entries[i].name, traces) == 0 || consider(&search, i, error);
    if (ok && search.found.incomplete)
        ok = warnings_add(warnings, error,
                          "%s: not all of it could be searched for fields; name them in [input]",
                          set->path);
    catalogue_free(&search.found);
    return ok;
}
