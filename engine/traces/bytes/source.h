/* Bytes that can be read at any offset, whether they are a file or lie packed in an archive. Each
 * kind embeds this struct first in its own. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define ALLOW_EXTERNAL_REMEDY "if you trust the file, set input.allow_external = true"

struct source;

struct source_ops {
    bool (*read)(struct source *source, void *out, size_t size, uint64_t offset,
                 struct error *error);
    bool (*check)(struct source *source, struct error *error); /* NULL without a checksum */
    void (*close)(struct source *source);
};

struct source {
    const struct source_ops *ops;
    char *name; /* for messages */
    int descriptor;
    uint64_t size;
    size_t held_bytes; /* the most memory that reading it takes */
    bool scattered;    /* the reader's notice that each of its reads will jump all over */
};

struct source *source_open_file(const char *path, struct error *error);
/* For a file that stays the caller's, as does the name. Not to be closed. */
struct source source_borrow(int descriptor, const char *name);
void source_close(struct source *source);

/* Any number of threads may call these two at once. */
bool source_read(struct source *source, void *out, size_t size, uint64_t offset,
                 struct error *error);
/* Verifies the checksum of the whole, if there is one, reading whatever has not been read yet. */
bool source_check(struct source *source, struct error *error);

/* All of a small file, checked, with a NUL after it, to free(). */
char *source_read_text(struct source *source, struct error *error);
