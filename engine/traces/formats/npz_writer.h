/* Streams arrays into an .npz that appears complete or not at all. */
#pragma once

#include <stdint.h>

#include "base/files.h"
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

/* For a caller that owns the file, and writes each member's .npy bytes itself: `size` of them
 * before any deflating, from *offset to `end`. It ends with npz_finish and then npz_discard. */
struct npz_writer *npz_create_in(const struct new_file *file, struct error *error);
bool npz_begin_member(struct npz_writer *npz, const char *name, uint64_t size, bool deflated,
                      uint64_t *offset, struct error *error);
bool npz_end_member(struct npz_writer *npz, uint32_t crc, uint64_t end, struct error *error);
bool npz_finish(struct npz_writer *npz, struct error *error);
