/* A member of a ZIP archive as a source. */
#pragma once

#include <pthread.h>

#include "traces/bytes/source.h"

struct member_place {
    uint64_t offset, packed_size, size;
    uint32_t crc;
    bool is_adler; /* deflated data from a zlib stream, whose checksum is Adler-32 */
};

/* What both kinds begin with. */
struct member {
    struct source source;
    struct member_place place;
    pthread_mutex_t lock;
    uint64_t summed; /* `crc` is that of this many bytes from the start */
    uint32_t crc;
};

/* Both take a copy of the archive's descriptor and of the name. */
struct source *stored_member_open(int archive, struct member_place place, const char *name,
                                  struct error *error);
struct source *deflated_member_open(int archive, struct member_place place, const char *name,
                                    struct error *error);

/* For the two kinds: a zeroed struct of `size` bytes that begins with a member. */
void *member_create(size_t size, const struct source_ops *ops, int archive,
                    struct member_place place, const char *name, struct error *error);
bool member_crc_matches(const struct member *member, struct error *error);
bool fail_damaged_member(const struct member *member, const char *cause, struct error *error);
