#include "pass/selection.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/field.h"

bool selection_init(struct selection *selection, const char *condition, const char *section,
                    const struct trace_set *set, struct error *error)
{
    *selection = (struct selection){.condition = condition};
    if (!condition)
        return true;
    selection->setting = text_format(error, "%s.where", section);
    if (selection->setting)
        selection->where = where_compile(condition, set, selection->setting, error);
    return selection->where != NULL;
}

void selection_end_pass(struct selection *selection)
{
    if (selection->sums)
        selection->sums->ops->destroy(selection->sums);
    free(selection->slices);
    free(selection->orders);
    selection->sums = NULL;
    selection->slices = NULL;
    selection->orders = NULL;
}

void selection_free(struct selection *selection)
{
    selection_end_pass(selection);
    if (selection->where)
        where_free(selection->where);
    free(selection->setting);
    free(selection->tables);
}

void selection_want_moments(struct selection *selection, struct range samples)
{
    selection->samples = range_hull(selection->samples, samples);
}

bool selection_want_powers(struct selection *selection, struct range samples, struct error *error)
{
    selection->tables = allocate(1, sizeof *selection->tables, error);
    selection->table_count = selection->tables != NULL;
    selection->table_samples[0] = samples;
    selection->holds_powers = true;
    selection_want_moments(selection, samples);
    return selection->tables != NULL;
}

static bool serves(const struct class_table *table, const struct field *field, size_t byte,
                   size_t partner)
{
    return table->field == field && table->byte == byte && !table->partner_mask &&
           (partner == NO_PARTNER || table->partner == partner);
}

bool selection_want_classes(struct selection *selection, const struct field *field, size_t byte,
                            size_t partner, struct range samples, size_t *table,
                            struct error *error)
{
    const size_t count = partner == NO_PARTNER ? 1 : MAX_MODEL_TABLES;
    size_t first = 0;
    while (first < selection->table_count &&
           !serves(&selection->tables[first], field, byte, partner))
        first++;
    if (first + count > MAX_CLASS_TABLES)
        return fail_input(error, "the analyses need more than %d class tables; split the job",
                          MAX_CLASS_TABLES);
    if (first == selection->table_count) {
        struct class_table *tables =
            reallocate(selection->tables, first + count, sizeof *tables, error);
        if (!tables)
            return false;
        for (size_t i = 0; i < count; i++)
            tables[first + i] = (struct class_table){.field = field,
                                                     .byte = byte,
                                                     .partner = partner,
                                                     .partner_mask = (uint8_t)(1U << i >> 1)};
        selection->tables = tables;
        selection->table_count += count;
    }
    for (size_t i = first; i < first + count; i++)
        selection->table_samples[i] = range_hull(selection->table_samples[i], samples);
    selection_want_moments(selection, samples);
    *table = first;
    return true;
}

struct sums_shape selection_shape(const struct selection *selection)
{
    return (struct sums_shape){.table_count = selection->table_count,
                               .table_samples = selection->table_samples,
                               .holds_powers = selection->holds_powers};
}

uint64_t selection_bytes_per_slice(const struct selection *selection)
{
    return sizeof(struct slice_index) + selection->table_count * sizeof(struct class_order);
}

bool selection_reserve_slices(struct selection *selection, size_t count, struct error *error)
{
    selection->slices = allocate(count, sizeof *selection->slices, error);
    selection->orders = allocate(count * selection->table_count, sizeof *selection->orders, error);
    if (!selection->slices || !selection->orders)
        return false;
    for (size_t i = 0; i < count; i++)
        selection->slices[i].orders = selection->orders + i * selection->table_count;
    return true;
}

/* Keeps the rows of a sorted order whose partner byte has the mask's bit. */
static void filter_order(const struct class_order *all, const uint8_t *partners, uint8_t mask,
                         struct class_order *order)
{
    uint16_t kept_before[TILE_MAX_ROWS + 1];
    size_t kept = 0;
    for (size_t i = 0; i < all->starts[CLASSES]; i++) {
        kept_before[i] = (uint16_t)kept;
        order->rows[kept] = all->rows[i];
        kept += (partners[i] & mask) != 0;
    }
    kept_before[all->starts[CLASSES]] = (uint16_t)kept;
    for (size_t v = 0; v <= CLASSES; v++)
        order->starts[v] = kept_before[all->starts[v]];
    order->largest_class = all->largest_class; /* only a bound is needed */
}

bool selection_index_slice(struct selection *selection, size_t slice, struct range rows,
                           const bool *input_keeps, struct index_scratch *scratch,
                           struct error *error)
{
    struct slice_index *index = &selection->slices[slice];
    const size_t count = range_length(rows);
    bool keep[TILE_MAX_ROWS];
    memcpy(keep, input_keeps, count * sizeof *keep);
    if (selection->where && !where_apply(selection->where, rows, keep, &scratch->read, error))
        return false;
    size_t kept = 0;
    for (size_t row = 0; row < count; row++) {
        index->list.rows[kept] = (uint16_t)row;
        kept +=
            keep[row] && (!selection->grouping ||
                          grouping_cell(selection->grouping, rows.begin + row) == selection->cell);
    }
    index->list.count = kept;
    index->first_trace = rows.begin;

    if (selection->holds_powers) {
        sort_by_class(&index->list, (const uint8_t[]){0}, 0, index->orders);
        return true;
    }

    const struct field *loaded = NULL;
    uint8_t partners[TILE_MAX_ROWS] = {0}; /* in the order of the unmasked rows */
    struct class_order *unmasked = index->orders;
    for (size_t i = 0; kept > 0 && i < selection->table_count; i++) {
        const struct class_table *table = &selection->tables[i];
        const size_t width = table->field->values->columns;
        if (table->field != loaded &&
            !(buffer_reserve(&scratch->bytes, count * width, error) &&
              field_read_bytes(table->field, rows, scratch->bytes.data, &scratch->read, error)))
            return false;
        loaded = table->field;
        const uint8_t *bytes = scratch->bytes.data;
        if (table->partner_mask) {
            filter_order(unmasked, partners, table->partner_mask, &index->orders[i]);
            continue;
        }
        unmasked = &index->orders[i];
        sort_by_class(&index->list, bytes + table->byte, width, unmasked);
        for (size_t j = 0; table->partner != NO_PARTNER && j < kept; j++)
            partners[j] = bytes[unmasked->rows[j] * width + table->partner];
    }
    return true;
}

void selection_reset_counts(struct selection *selection)
{
    selection->traces = 0;
    for (size_t i = 0; i < selection->table_count; i++)
        memset(selection->tables[i].counts, 0, sizeof selection->tables[i].counts);
}

void selection_count_slice(struct selection *selection, size_t slice, struct range rows)
{
    const struct slice_index *index = &selection->slices[slice];
    for (size_t i = 0; i < index->list.count && selection->traces + i < NOTED_TRACES; i++)
        selection->first_traces[selection->traces + i] = rows.begin + index->list.rows[i];
    selection->traces += index->list.count;
    for (size_t i = 0; index->list.count > 0 && i < selection->table_count; i++) {
        const uint16_t *starts = index->orders[i].starts;
        for (size_t v = 0; v < CLASSES; v++)
            selection->tables[i].counts[v] += (uint64_t)(starts[v + 1] - starts[v]);
    }
}
