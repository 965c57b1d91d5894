/* A stretch of the input in memory: whole rows, or a part of one very long row. */
#pragma once

#include "traces/export/exporter.h"

struct slab {
    struct exporter *exporter;
    const struct outgoing *arrays;
    size_t array_count;

    struct range source_rows;
    /* Both count in the output. The columns are the first array's; the others are always whole. */
    struct range rows, columns;
    bool *keep;     /* for each of source_rows */
    uint32_t *kept; /* for each of `rows`, its place among source_rows */
    char *values[1 + MAX_FIELDS];
    uint8_t *signs; /* the bytes of the first array's negative zeros that cover the columns */
    struct buffer memory;
};

/* A part of a slab that is one thread's task, and fits its cache. */
struct parcel {
    struct range rows, columns;
};

/* Cuts `whole` into parcels of about `values`, in the order of a row-major file. Each row counts
 * for `extra` more. */
struct parcelling {
    struct parcel whole;
    uint64_t values, extra;
};

size_t parcel_count(const struct parcelling *parcelling);
struct parcel parcel_at(const struct parcelling *parcelling, size_t index);

static inline size_t parcel_values(struct parcel parcel)
{
    return range_length(parcel.rows) * range_length(parcel.columns);
}

/* What a slab holds of an array. */
enum value_type slab_type(const struct outgoing *array);
struct range slab_source_columns(const struct slab *slab, size_t array);
struct range slab_sign_columns(const struct slab *slab);

/* The parcel's values in their outgoing type, without gaps: inside the slab if they are there like
 * that, and else in `room`. Thread-safe. */
const void *slab_values(const struct slab *slab, size_t array, struct parcel parcel, void *room);
/* The first of these columns that the source marks as a negative zero; their end if none is. */
uint64_t slab_next_negative_zero(const struct slab *slab, uint64_t row, struct range columns);
