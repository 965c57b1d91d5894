/* Appending traces to a store, so that no kill or full disk loses one that was committed. */
#pragma once

#include <jansson.h>

#include "base/pool.h"
#include "base/range.h"
#include "traces/value_type.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_DEFLATE,
    COMPRESSION_SHUFFLE_DEFLATE,
};

struct store_field {
    const char *name;
    enum value_type type;
    uint64_t width;
};

struct store_layout {
    enum value_type type;
    enum value_type float_type; /* as in struct trace_set */
    uint64_t samples;
    double scale, offset;
    const struct store_field *fields;
    size_t field_count;
    enum compression compression;
    uint64_t expected_traces; /* only a hint for the chunk shape; 0 if unknown */
    bool is_complete;         /* it will have exactly that many, so a short band is no loss */
};

bool store_can_name_field(const char *name);

struct store_writer;

/* Creates the store, or continues one of the same layout, repairing it first if need be. Refuses
 * any other file, and a store that another writer has. `record` describes this run of the writer;
 * with `first_trace`, `started` and `tracemill_version` added, it joins the list `captures` in the
 * store's provenance. The pool is used inside the writer's calls only. */
struct store_writer *store_writer_open(const char *path, const struct store_layout *layout,
                                       const json_t *record, struct pool *pool,
                                       struct error *error);

/* Traces in the store, with those appended and not yet committed; and those that are safe. */
uint64_t store_writer_count(const struct store_writer *writer);
uint64_t store_writer_committed(const struct store_writer *writer);
bool store_writer_has_failed(const struct store_writer *writer);

/* `traces` is count x samples, and fields[i] is count x width, in the layout's order. Commits by
 * itself once a second, also when `count` is 0: a source that has to wait keeps calling it. After
 * a failure the writer can only be closed. */
bool store_writer_append(struct store_writer *writer, size_t count, const void *traces,
                         const void *const *fields, struct error *error);
/* Sets a few members of this run's record, as they stand after the next append. They are saved
 * with the next whole band and on closing; if `urgent`, with the next commit, at some cost. */
bool store_writer_amend(struct store_writer *writer, json_t *members, bool urgent,
                        struct error *error);
/* Makes all appended traces durable and visible to readers. */
bool store_writer_commit(struct store_writer *writer, struct error *error);

/* Commits, folds the journal in and releases the writer, even on failure. After an earlier failure
 * it writes nothing, which leaves the store as a kill would, and returns true. */
bool store_writer_close(struct store_writer *writer, struct error *error);
