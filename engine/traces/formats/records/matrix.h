/* A matrix of plain numbers at a known place among a file's bytes. Several may share the file. */
#pragma once

#include "traces/formats/raw.h"
#include "traces/sliced.h"

struct shared_source {
    struct source *source;
    unsigned users;
};

/* Takes over `source`, also on failure, and passes a NULL on. */
struct shared_source *share_source(struct source *source, struct error *error);
void shared_source_release(struct shared_source *shared);

struct matrix_layout {
    uint64_t offset;
    uint64_t row_stride; /* 0 where the rows are not parts of records */
    bool by_columns;
    struct stored_type stored;
    enum value_type type; /* what the values are widened to, if that is a larger type */
    size_t dimensions;
    uint64_t shape[2];
};

/* Named after the source, with ":MEMBER" unless that is NULL. */
struct array *matrix_open(struct shared_source *shared, const struct matrix_layout *layout,
                          const char *member, struct error *error);

static inline uint64_t load_unsigned(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

/* One value that need not be aligned. */
double load_value(const uint8_t *bytes, struct stored_type stored);
