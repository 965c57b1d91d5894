/* Writing a whole new store in one go, into a file that has no name yet. It needs no journal, takes
 * one array after another, and holds only part of a band where traces are very long. */
#pragma once

#include "traces/store/band.h"

struct store_builder;

/* The descriptor stays the caller's. `path` is for messages. The layout is_complete. */
struct store_builder *store_builder_create(int descriptor, const char *path,
                                           const struct store_layout *layout, struct error *error);
void store_builder_free(struct store_builder *builder);

/* Starts a field, or with NULL the traces. */
bool store_builder_begin(struct store_builder *builder, const struct store_field *field,
                         struct error *error);
/* The memory that the array which was begun will take, and what each thread adds to that. */
size_t store_builder_bytes(const struct store_builder *builder);
size_t store_builder_thread_bytes(const struct store_builder *builder);

/* Arrays are filled window by window, in row order: the pieces of this shape. */
struct chunk_shape store_builder_window(const struct store_builder *builder);
/* Both are for a part of the present window, and for any number of threads at once. */
void store_builder_put(struct store_builder *builder, struct range rows, struct range columns,
                       const void *values);
void store_builder_mark_negative_zero(struct store_builder *builder, uint64_t row, uint64_t column);
/* Writes the window, which is full, and moves to the next. */
bool store_builder_flush(struct store_builder *builder, struct pool *pool, struct error *error);

/* With the scale and offset of `layout`, which need not be known before now. The caller syncs. */
bool store_builder_finish(struct store_builder *builder, const struct store_layout *layout,
                          const json_t *provenance, struct error *error);
