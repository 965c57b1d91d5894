/* Stores filled with a pattern that any reader can work out: see pattern_byte. */
#pragma once

#include "traces/store/store.h"
#include "traces/store/writer.h"

/* int16 traces in bands of 256 rows, with the fields plaintext, group and count. */
struct store_layout pattern_layout(uint64_t samples, enum compression compression);

bool pattern_append(struct store_writer *writer, const struct store_layout *layout, uint64_t count,
                    struct error *error);
/* Opens or creates the store, appends and closes. */
bool pattern_capture(const char *path, const struct store_layout *layout, uint64_t count,
                     struct pool *pool, struct error *error);

/* Compares every value of the traces and of the fields. */
bool pattern_check(const struct trace_set *set, struct error *error);
/* Opens the store and does the same. A warning is a failure. */
bool pattern_check_store(const char *path, uint64_t *traces, struct error *error);
