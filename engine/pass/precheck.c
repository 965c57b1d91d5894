#include "pass/precheck.h"

#include <string.h>

#include "traces/field.h"

/* Stops at the first trace that also meets the condition, which may be NULL. */
static bool require_a_trace(const struct trace_filter *filter, const struct where *condition,
                            const char *setting, struct read_scratch *scratch, struct error *error)
{
    const struct input *input = filter->input;
    for (size_t i = 0; i < range_piece_count(input->traces, TILE_MAX_ROWS); i++) {
        const struct range rows = range_piece(input->traces, TILE_MAX_ROWS, i);
        bool keep[TILE_MAX_ROWS];
        if (!trace_filter_apply(filter, condition, rows, keep, scratch, error))
            return false;
        if (memchr(keep, true, range_length(rows)))
            return true;
    }
    return fail_setting(error, setting,
                        "%s: no trace meets the condition; `tracemill info` shows the fields",
                        input->set->path);
}

static bool require_bytes(const struct input *input, const struct field *field,
                          struct index_scratch *scratch, struct error *error)
{
    if (!field || value_size(field->values->type) == 1)
        return true;
    bool ok = buffer_reserve(&scratch->bytes, TILE_MAX_ROWS * field->values->columns, error);
    for (size_t i = 0; ok && i < range_piece_count(input->traces, TILE_MAX_ROWS); i++)
        ok = field_read_bytes(field, range_piece(input->traces, TILE_MAX_ROWS, i),
                              scratch->bytes.data, &scratch->read, error);
    return ok;
}

bool precheck_fields(const struct trace_filter *filter, const struct roster *roster,
                     struct error *error)
{
    const struct input *input = filter->input;
    if (input->set->is_preview)
        return true;
    struct index_scratch scratch = {0};
    const struct field *checked = NULL;
    bool ok = require_a_trace(filter, NULL, "input.where", &scratch.read, error);
    for (size_t i = 0; ok && i < roster->selection_count; i++) {
        const struct selection *selection = &roster->selections[i];
        ok = !selection->where ||
             require_a_trace(filter, selection->where, selection->setting, &scratch.read, error);
        for (size_t table = 0; ok && table < selection->table_count; table++) {
            ok = selection->tables[table].field == checked ||
                 require_bytes(input, selection->tables[table].field, &scratch, error);
            checked = selection->tables[table].field;
        }
    }
    ok = ok &&
         (!checked || require_bytes(input, trace_set_field(input->set, "key"), &scratch, error));
    read_scratch_free(&scratch.read);
    buffer_free(&scratch.bytes);
    return ok;
}
