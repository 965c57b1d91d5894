/* A panel's sums in a file, in one form for every back end. The counts that go with them are not
 * kept, since the fields give them again. */
#pragma once

#include "pass/roster.h"
#include "state/state_file.h"

/* A new list of what the roster's selections sum. */
json_t *sums_layout(const struct roster *roster, const struct input *input, struct error *error);
json_t *describe_encoding(const struct encoding *encoding);

/* These two take sums that are closed. */
uint64_t sums_file_size(const struct roster *roster);
bool sums_file_write(const char *path, const struct roster *roster, const json_t *layout,
                     const struct encoding *encoding, struct error *error);

/* Whether the file has every sum of the layout, in that encoding. */
bool sums_file_serves(const struct state_reader *file, const json_t *layout,
                      const struct encoding *encoding);
/* Fills an open panel that lies within the file's samples, once its traces have been counted. */
bool sums_file_load(const char *path, struct roster *roster, const json_t *layout,
                    struct error *error);
