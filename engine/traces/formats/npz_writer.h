/* Streams arrays into an .npz that appears complete or not at all. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "traces/value_type.h"

struct npz_writer;

struct npz_writer *npz_create(const char *path, struct error *error);
/* Starts a member, in C order. The one before it must have had all of its values. */
bool npz_begin_array(struct npz_writer *npz, const char *name, enum value_type type,
                     size_t dimensions, const uint64_t *shape, struct error *error);
bool npz_write(struct npz_writer *npz, const void *values, size_t count, struct error *error);
/* Both release the writer. Publishing never replaces a file. */
bool npz_publish(struct npz_writer *npz, struct error *error);
void npz_discard(struct npz_writer *npz);
