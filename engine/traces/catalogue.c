#include "traces/catalogue.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

struct entry *catalogue_add(struct catalogue *catalogue, const char *group, const char *name,
                            struct error *error)
{
    struct entry *grown =
        reallocate(catalogue->entries, catalogue->count + 1, sizeof *grown, error);
    if (!grown)
        return NULL;
    catalogue->entries = grown;
    char *full_name = text_format(error, "%s/%s", group, name);
    if (!full_name)
        return NULL;
    struct entry *entry = &grown[catalogue->count++];
    *entry = (struct entry){
        .name = full_name, .last_part = strrchr(full_name, '/') + 1, .dimensions = -1};
    return entry;
}

void catalogue_free(struct catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->count; i++)
        free(catalogue->entries[i].name);
    free(catalogue->entries);
    *catalogue = (struct catalogue){0};
}

void entry_set_shape(struct entry *entry, size_t dimensions, const uint64_t *shape)
{
    entry->dimensions = (int)dimensions;
    entry->rows = dimensions > 0 ? shape[0] : 0;
    entry->columns = dimensions > 1 ? shape[1] : 1;
}
