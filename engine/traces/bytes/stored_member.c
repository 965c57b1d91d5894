/* A member that is not compressed. Threads read it in parallel, and the CRCs of what they read are
 * combined, so that checking the whole seldom has to read anything again. */
#include <stdlib.h>
#include <zlib.h>

#include "base/files.h"
#include "base/range.h"
#include "traces/bytes/inflater.h"
#include "traces/bytes/member.h"

#define MAX_FRAGMENTS 256
#define SMALLEST_FRAGMENT (32 * KIB)
#define GAP_PIECE_BYTES (256 * KIB)

struct fragment {
    struct range bytes;
    uint32_t crc;
};

struct stored {
    struct member member;
    struct fragment fragments[MAX_FRAGMENTS]; /* read, but not yet part of the member's CRC */
    size_t fragment_count;
};

static bool sum_gap(struct member *member, uint64_t end, struct error *error)
{
    if (member->summed >= end)
        return true;
    void *piece = reallocate(NULL, min_u64(GAP_PIECE_BYTES, end - member->summed), 1, error);
    bool ok = piece != NULL;
    while (ok && member->summed < end) {
        size_t size = min_u64(GAP_PIECE_BYTES, end - member->summed);
        ok = read_at(member->source.descriptor, piece, size, member->place.offset + member->summed,
                     member->source.name, error);
        member->crc = ok ? zip_crc32(member->crc, piece, size) : member->crc;
        member->summed += ok ? size : 0;
    }
    free(piece);
    return ok;
}

static bool sum_first_fragment(struct stored *stored, struct error *error)
{
    struct member *member = &stored->member;
    struct fragment *first = stored->fragments;
    for (size_t i = 1; i < stored->fragment_count; i++)
        first =
            stored->fragments[i].bytes.begin < first->bytes.begin ? &stored->fragments[i] : first;
    if (!sum_gap(member, first->bytes.begin, error))
        return false;
    if (first->bytes.begin == member->summed) {
        member->crc =
            (uint32_t)crc32_combine(member->crc, first->crc, (z_off_t)range_length(first->bytes));
        member->summed = first->bytes.end;
    }
    *first = stored->fragments[--stored->fragment_count];
    return true;
}

static bool stored_read(struct source *source, void *out, size_t size, uint64_t offset,
                        struct error *error)
{
    struct stored *stored = (struct stored *)source;
    if (!read_at(source->descriptor, out, size, stored->member.place.offset + offset, source->name,
                 error))
        return false;
    if (size < SMALLEST_FRAGMENT || source->scattered)
        return true;
    struct fragment fragment = {{offset, offset + size}, zip_crc32(0, out, size)};
    pthread_mutex_lock(&stored->member.lock);
    bool ok = stored->fragment_count < MAX_FRAGMENTS || sum_first_fragment(stored, error);
    if (ok)
        stored->fragments[stored->fragment_count++] = fragment;
    pthread_mutex_unlock(&stored->member.lock);
    return ok;
}

static bool stored_check(struct source *source, struct error *error)
{
    struct stored *stored = (struct stored *)source;
    pthread_mutex_lock(&stored->member.lock);
    bool ok = true;
    while (ok && stored->fragment_count)
        ok = sum_first_fragment(stored, error);
    ok = ok && sum_gap(&stored->member, source->size, error) &&
         member_crc_matches(&stored->member, error);
    pthread_mutex_unlock(&stored->member.lock);
    return ok;
}

struct source *stored_member_open(int archive, struct member_place place, const char *name,
                                  struct error *error)
{
    static const struct source_ops ops = {.read = stored_read, .check = stored_check};
    struct source *source = member_create(sizeof(struct stored), &ops, archive, place, name, error);
    if (source)
        source->held_bytes = GAP_PIECE_BYTES;
    return source;
}
