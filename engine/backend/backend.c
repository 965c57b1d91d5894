#include "backend/backend.h"

#include "base/memory.h"

bool sums_init(struct sums *sums, struct backend *backend, const struct sums_shape *shape,
               struct error *error)
{
    const size_t slots = shape->most_strips * lane_count(shape->type);
    *sums = (struct sums){
        .ops = backend->ops,
        .backend = backend,
        .shape = *shape,
        .centres = allocate(slots, sizeof *sums->centres, error),
        .summaries = allocate(slots, sizeof *sums->summaries, error),
    };
    return sums->centres && sums->summaries;
}

void sort_by_class(const struct row_list *list, const uint8_t *classes, size_t stride,
                   struct class_order *order)
{
    uint16_t next[CLASSES] = {0};
    for (size_t i = 0; i < list->count; i++)
        next[classes[list->rows[i] * stride]]++;
    order->starts[0] = 0;
    order->largest_class = 0;
    for (size_t v = 0; v < CLASSES; v++) {
        if (next[v] > order->largest_class)
            order->largest_class = next[v];
        order->starts[v + 1] = (uint16_t)(order->starts[v] + next[v]);
        next[v] = order->starts[v];
    }
    for (size_t i = 0; i < list->count; i++)
        order->rows[next[classes[list->rows[i] * stride]]++] = list->rows[i];
}
