/* The container of saved state: binary data, then a JSON index of it, then a footer with the format
 * and one checksum of all. docs/checkpoints.md has the layout. */
#pragma once

#include <jansson.h>

#include "base/files.h"
#include "base/range.h"

/* Zero-initialise to begin. */
struct state_writer {
    struct new_file file;
    uint64_t size; /* so far: the offset of whatever is put next */
    uint32_t crc;
};

bool state_begin(struct state_writer *writer, const char *path, struct error *error);
bool state_put(struct state_writer *writer, const void *data, size_t size, struct error *error);
/* Takes over `index`, syncs the file and replaces any of its name. Without an index, which means
 * that writing has failed, it only discards the file. */
bool state_publish(struct state_writer *writer, json_t *index, struct error *error);

struct state_reader {
    const char *path;
    int descriptor;
    json_t *index;
    uint64_t size, offset; /* the second: of whatever is got next */
};

/* With `verify`, reads all of the file against its checksum. Close it even if this fails. */
bool state_open(struct state_reader *reader, const char *path, bool verify, struct error *error);
bool state_get(struct state_reader *reader, void *data, size_t size, struct error *error);
void state_close(struct state_reader *reader);
