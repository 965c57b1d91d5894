#include "base/names.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

bool names_add(struct names *names, const char *name, size_t length, struct error *error)
{
    bool is_full = !(names->count & (names->count - 1)); /* at each power of two */
    if (is_full) {
        char **grown = reallocate(names->items, 2 * names->count + 1, sizeof *grown, error);
        if (!grown)
            return false;
        names->items = grown;
    }
    char *copy = text_format(error, "%.*s", (int)length, name);
    if (copy)
        names->items[names->count++] = copy;
    return copy;
}

static int compare(const void *a, const void *b, void *order)
{
    return (*(name_order **)order)(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names, name_order *order)
{
    if (names->count)
        qsort_r(names->items, names->count, sizeof *names->items, compare, &order);
}

void names_free(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (struct names){0};
}
