/* The directory of a ZIP archive, with ZIP64. Members are only ever read in place, never extracted.
 * libzip cannot serve: it neither tells where a member's data lies nor lets threads share it. */
#pragma once

#include "traces/bytes/member.h"

struct zip_entry {
    const char *name;          /* with forward slashes */
    struct member_place place; /* its offset is that of the local header */
    uint16_t flags, method;
};

struct zip {
    struct source *file;
    struct zip_entry *entries; /* in order of name */
    size_t count;
    char *directory; /* holds the names */
};

/* By the first four bytes of a file. */
bool is_zip(const uint8_t *start);

bool zip_open(struct zip *zip, const char *path, struct error *error);
void zip_close(struct zip *zip);

/* The index of the first entry that does not sort before `name`. */
size_t zip_seek(const struct zip *zip, const char *name);
/* NULL if there is none. Of several with one name it gives the last, as Python does. */
const struct zip_entry *zip_find(const struct zip *zip, const char *name);
/* The source outlives the archive. Thread-safe. */
struct source *zip_open_member(const struct zip *zip, const struct zip_entry *entry,
                               struct error *error);
