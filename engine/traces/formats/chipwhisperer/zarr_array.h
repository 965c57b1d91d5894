/* An uncompressed array of Zarr version 3, with a file for each chunk. */
#pragma once

#include <jansson.h>

#include "traces/array.h"
#include "traces/bytes/container.h"

/* `folder` is "" or ends in a slash, and `description` is the zarr.json in it. Only the first
 * `rows` count; RANGE_OPEN for all. A chunk without a file reads as the array's fill value, unless
 * `complete` asks to refuse that. */
struct array *zarr_array_open(struct container *files, const char *folder,
                              const json_t *description, uint64_t rows, bool complete,
                              const char *name, struct error *error);

/* Returns the number of dimensions, of which it keeps two; SIZE_MAX if this is no shape. */
size_t zarr_shape(const json_t *list, uint64_t shape[2]);
bool zarr_holds_numbers(const json_t *description);
