#include "traces/shelf.h"

#include <stdlib.h>

#include "traces/hdf5/library.h"

struct shelf *shelf_create(struct parts parts, struct error *error)
{
    struct shelf *shelf = allocate(1, sizeof *shelf, error);
    uint64_t *first_rows = allocate(parts.count + 1, sizeof *first_rows, error);
    if (shelf && first_rows) {
        *shelf = (struct shelf){.parts = parts, .first_rows = first_rows, .users = 1};
        return shelf;
    }
    if (parts.release)
        parts.release(parts.context);
    free(first_rows);
    free(shelf);
    return NULL;
}

static void close_idle_parts(struct shelf *shelf, size_t keep)
{
    size_t idle = 0;
    for (struct open_part **link = &shelf->open; *link;) {
        struct open_part *part = *link;
        if (part->readers || idle++ < keep) {
            link = &part->next;
            continue;
        }
        *link = part->next;
        trace_set_close(part->set);
        free(part);
    }
}

static struct open_part *unlink_part(struct shelf *shelf, size_t index)
{
    struct open_part **link = &shelf->open;
    while (*link && (*link)->index != index)
        link = &(*link)->next;
    struct open_part *part = *link;
    if (part)
        *link = part->next;
    return part;
}

static struct open_part *open_part(const struct shelf *shelf, size_t index,
                                   struct warnings *warnings, struct error *error)
{
    struct open_part *part = allocate(1, sizeof *part, error);
    if (!part)
        return NULL;
    part->index = index;
    part->set = shelf->parts.open(shelf->parts.context, index, warnings, error);
    if (part->set)
        return part;
    free(part);
    return NULL;
}

struct open_part *shelf_take(struct shelf *shelf, size_t index, struct warnings *warnings,
                             struct error *error)
{
    hdf5_lock();
    struct open_part *part = unlink_part(shelf, index);
    if (!part)
        part = open_part(shelf, index, warnings, error);
    if (part) {
        part->readers++;
        part->next = shelf->open;
        shelf->open = part;
    }
    hdf5_unlock();
    return part;
}

void shelf_return(struct shelf *shelf, struct open_part *part)
{
    if (!part)
        return;
    hdf5_lock();
    part->readers--;
    close_idle_parts(shelf, MAX_IDLE_PARTS);
    hdf5_unlock();
}

void shelf_leave(struct shelf *shelf)
{
    if (--shelf->users)
        return;
    close_idle_parts(shelf, 0);
    if (shelf->parts.release)
        shelf->parts.release(shelf->parts.context);
    free(shelf->first_rows);
    free(shelf);
}

struct range shelf_rows_of(const struct shelf *shelf, size_t index)
{
    return (struct range){shelf->first_rows[index], shelf->first_rows[index + 1]};
}

size_t shelf_part_holding(const struct shelf *shelf, uint64_t row)
{
    size_t low = 0;
    for (size_t high = shelf->parts.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (shelf->first_rows[middle] <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}
