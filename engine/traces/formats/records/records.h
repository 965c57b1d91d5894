/* A file with one record of equal length for each trace. */
#pragma once

#include "traces/formats/records/matrix.h"

struct records {
    struct shared_source *file;
    uint64_t offset, count, bytes;
};

/* `width` values from this byte of each record on. */
struct record_member {
    const char *name; /* NULL for the samples */
    uint64_t offset, width;
    struct stored_type stored;
};

static inline struct array *record_member_open(const struct records *records,
                                               struct record_member member, struct error *error)
{
    struct matrix_layout layout = {.offset = records->offset + member.offset,
                                   .row_stride = records->bytes,
                                   .stored = member.stored,
                                   .dimensions = 2,
                                   .shape = {records->count, member.width}};
    return matrix_open(records->file, &layout, member.name, error);
}
