#include "traces/formats/matlab/variables.h"

bool variables_add(struct variables *variables, const char *group, const char *name,
                   struct variable variable, struct error *error)
{
    size_t count = variables->catalogue.count;
    if (count == MAX_ENTRIES)
        return fail_input(error, "%s: it has over %d variables; save the traces as one matrix",
                          variables->file->source->name, MAX_ENTRIES);
    struct variable *items = reallocate(variables->items, count + 1, sizeof *items, error);
    if (!items)
        return false;
    variables->items = items;
    struct entry *entry = catalogue_add(&variables->catalogue, group, name, error);
    if (!entry)
        return false;

    struct matrix_layout *layout = &variable.layout;
    layout->by_columns = true;
    if (layout->dimensions == 2 && min_u64(layout->shape[0], layout->shape[1]) == 1) {
        layout->dimensions = 1;
        layout->shape[0] *= layout->shape[1];
    }
    bool is_scalar = layout->dimensions == 1 && layout->shape[0] == 1;
    bool is_empty = !layout->shape[0] || !layout->shape[1];
    entry_set_shape(entry, is_scalar || is_empty || variable.other ? 0 : layout->dimensions,
                    layout->shape);
    entry->numeric = !variable.other;
    items[count] = variable;
    return true;
}
