/* A deflated member, which can only be inflated front to back, and yet is read at any offset.
 *
 * The last few blocks are kept, which serves threads that read nearly in order. A reader further
 * behind goes back to a restart point. Where even that keeps repeating work, the member is unpacked
 * into a scratch file, so no order of reads inflates it more than about five times. */
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/range.h"
#include "base/text.h"
#include "traces/bytes/inflater.h"
#include "traces/bytes/member.h"

#define BLOCK_BYTES (128 * KIB)
#define WINDOW_BLOCKS 32
#define INPUT_BYTES (64 * KIB)
#define BLOCKS_PER_POINT 8
#define MAX_POINTS 24
#define NO_BLOCK UINT64_MAX

struct point {
    struct inflater *inflater;
    uint64_t block;  /* the next to come out */
    uint64_t packed; /* bytes that have gone in */
};

struct deflated {
    struct member member;
    struct point now;
    struct flow flow;
    uint8_t *input, *window, surplus;
    uint64_t held[WINDOW_BLOCKS];        /* the block in each slot of the window */
    struct point points[MAX_POINTS + 1]; /* in order; the start needs none */
    size_t point_count;
    uint64_t block_count, blocks_inflated;
    bool checked, has_spool;
    int spool;
};

static uint8_t *slot_of(const struct deflated *deflated, uint64_t block)
{
    return deflated->window + block % WINDOW_BLOCKS * BLOCK_BYTES;
}

static size_t block_size(const struct deflated *deflated, uint64_t block)
{
    return min_u64(BLOCK_BYTES, deflated->member.source.size - block * BLOCK_BYTES);
}

/* Leaves the points the denser the nearer they are, and always the furthest. */
static void drop_a_point(struct deflated *deflated)
{
    struct point *points = deflated->points;
    size_t worst = 0;
    double least = 0;
    for (size_t i = 0; i + 1 < deflated->point_count; i++) {
        uint64_t gap = points[i + 1].block - (i ? points[i - 1].block : 0);
        uint64_t distance = max_u64(points[i].block, deflated->now.block) -
                            min_u64(points[i].block, deflated->now.block);
        double worth = (double)gap / (double)(distance + 1);
        if (i == 0 || worth < least) {
            worst = i;
            least = worth;
        }
    }
    inflater_free(points[worst].inflater);
    memmove(points + worst, points + worst + 1, (--deflated->point_count - worst) * sizeof *points);
}

static size_t points_up_to(const struct deflated *deflated, uint64_t block)
{
    size_t count = 0;
    while (count < deflated->point_count && deflated->points[count].block <= block)
        count++;
    return count;
}

static bool add_point(struct deflated *deflated, struct error *error)
{
    struct point point = deflated->now;
    size_t index = points_up_to(deflated, point.block);
    struct point *place = deflated->points + index;
    if (index && place[-1].block == point.block)
        return true;
    point.inflater = inflater_create(point.inflater, error);
    if (!point.inflater)
        return false;
    memmove(place + 1, place, (deflated->point_count++ - index) * sizeof point);
    *place = point;
    if (deflated->point_count > MAX_POINTS)
        drop_a_point(deflated);
    return true;
}

static bool go_before(struct deflated *deflated, uint64_t block, struct error *error)
{
    struct point *now = &deflated->now;
    size_t count = points_up_to(deflated, block);
    struct point best = count ? deflated->points[count - 1] : (struct point){0};
    if (now->inflater && now->block <= block && now->block >= best.block)
        return true;
    inflater_free(now->inflater);
    *now = (struct point){inflater_create(best.inflater, error), best.block, best.packed};
    deflated->flow = (struct flow){.in = deflated->input};
    return now->inflater;
}

/* Until the flow's output is full or the stream ends. */
static bool pump(struct deflated *deflated, struct error *error)
{
    const struct member *member = &deflated->member;
    struct flow *flow = &deflated->flow;
    while (flow->out_size && !flow->ended) {
        if (!flow->in_size) {
            size_t size = min_u64(INPUT_BYTES, member->place.packed_size - deflated->now.packed);
            if (!read_at(member->source.descriptor, deflated->input, size,
                         member->place.offset + deflated->now.packed, member->source.name, error))
                return false;
            flow->in = deflated->input;
            flow->in_size = size;
        }
        struct flow before = *flow;
        if (!inflater_run(deflated->now.inflater, flow) ||
            (flow->in == before.in && flow->out == before.out && !flow->ended))
            return fail_damaged_member(member, "it does not decompress", error);
        deflated->now.packed += before.in_size - flow->in_size;
    }
    return true;
}

static bool check_end(struct deflated *deflated, struct error *error)
{
    deflated->flow.out = &deflated->surplus;
    deflated->flow.out_size = 1;
    deflated->checked =
        pump(deflated, error) &&
        (deflated->flow.out_size ||
         fail_damaged_member(&deflated->member, "it is longer than it claims", error)) &&
        member_crc_matches(&deflated->member, error);
    return deflated->checked;
}

static bool inflate_next_block(struct deflated *deflated, struct error *error)
{
    struct member *member = &deflated->member;
    uint64_t block = deflated->now.block;
    size_t size = block_size(deflated, block);
    if (block && block % BLOCKS_PER_POINT == 0 && deflated->block_count > WINDOW_BLOCKS &&
        !add_point(deflated, error))
        return false;
    deflated->held[block % WINDOW_BLOCKS] = NO_BLOCK;
    deflated->flow.out = slot_of(deflated, block);
    deflated->flow.out_size = size;
    if (!pump(deflated, error))
        return false;
    if (deflated->flow.out_size)
        return fail_damaged_member(member, "it is shorter than it claims", error);
    if (member->summed == block * BLOCK_BYTES) {
        member->crc = member->place.is_adler
                          ? (uint32_t)adler32_z(member->crc, slot_of(deflated, block), size)
                          : zip_crc32(member->crc, slot_of(deflated, block), size);
        member->summed += size;
    }
    if (block + 1 == deflated->block_count && !check_end(deflated, error))
        return false;
    deflated->held[block % WINDOW_BLOCKS] = deflated->now.block++;
    deflated->blocks_inflated++;
    return true;
}

static bool hold_block(struct deflated *deflated, uint64_t block, struct error *error)
{
    if (deflated->held[block % WINDOW_BLOCKS] == block)
        return true;
    bool ok = go_before(deflated, block, error);
    while (ok && deflated->now.block <= block)
        ok = inflate_next_block(deflated, error);
    if (!ok)
        deflated->now.block = NO_BLOCK; /* it stopped midway, and must not go on from there */
    return ok;
}

/* Rather not /tmp, which is often memory. */
static const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    if (folder && folder[0])
        return folder;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static bool has_room(const char *folder, uint64_t size)
{
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && access(folder, W_OK) == 0 &&
           size / disk.f_frsize < disk.f_bavail - disk.f_bavail / 10;
}

/* Without room for a scratch file, a reader that mostly goes forward still gets by. */
static bool spool_if_needed(struct deflated *deflated, struct range wanted, struct error *error)
{
    const struct source *source = &deflated->member.source;
    uint64_t first = wanted.begin / BLOCK_BYTES;
    bool needed = source->scattered ? wanted.end > BLOCK_BYTES
                                    : deflated->blocks_inflated > deflated->block_count * 5 / 2 &&
                                          first < deflated->now.block &&
                                          deflated->held[first % WINDOW_BLOCKS] != first;
    if (deflated->has_spool || !needed || deflated->block_count <= WINDOW_BLOCKS)
        return true;
    const char *folder = scratch_folder();
    if (!has_room(folder, source->size))
        return !source->scattered ||
               fail_run(error,
                        "%s: it is compressed column by column, and unpacking it takes %s, for "
                        "which %s has no room; set TMPDIR to a folder that has",
                        source->name, format_size(source->size).text, folder);
    deflated->spool = open_scratch_file(folder, error);
    bool ok = deflated->spool >= 0;
    for (uint64_t block = 0; ok && block < deflated->block_count; block++)
        ok = hold_block(deflated, block, error) &&
             write_at(deflated->spool, slot_of(deflated, block), block_size(deflated, block),
                      block * BLOCK_BYTES, folder, error);
    if (!ok && deflated->spool >= 0)
        close(deflated->spool);
    deflated->has_spool = ok;
    return ok;
}

static bool deflated_read(struct source *source, void *out, size_t size, uint64_t offset,
                          struct error *error)
{
    struct deflated *deflated = (struct deflated *)source;
    struct range wanted = {offset, offset + size};
    pthread_mutex_lock(&deflated->member.lock);
    bool ok = spool_if_needed(deflated, wanted, error);
    bool spooled = deflated->has_spool;
    for (uint64_t i = 0; ok && !spooled && i < range_piece_count(wanted, BLOCK_BYTES); i++) {
        struct range piece = range_piece(wanted, BLOCK_BYTES, i);
        uint64_t block = piece.begin / BLOCK_BYTES;
        ok = hold_block(deflated, block, error);
        if (ok)
            out = mempcpy(out, slot_of(deflated, block) + piece.begin % BLOCK_BYTES,
                          range_length(piece));
    }
    pthread_mutex_unlock(&deflated->member.lock);
    return ok && (!spooled || read_at(deflated->spool, out, size, offset, source->name, error));
}

static bool deflated_check(struct source *source, struct error *error)
{
    struct deflated *deflated = (struct deflated *)source;
    pthread_mutex_lock(&deflated->member.lock);
    bool ok = deflated->checked || hold_block(deflated, deflated->block_count - 1, error);
    pthread_mutex_unlock(&deflated->member.lock);
    return ok;
}

static void deflated_close(struct source *source)
{
    struct deflated *deflated = (struct deflated *)source;
    for (size_t i = 0; i < deflated->point_count; i++)
        inflater_free(deflated->points[i].inflater);
    inflater_free(deflated->now.inflater);
    if (deflated->has_spool)
        close(deflated->spool);
    free(deflated->input);
}

struct source *deflated_member_open(int archive, struct member_place place, const char *name,
                                    struct error *error)
{
    static const struct source_ops ops = {deflated_read, deflated_check, deflated_close};
    struct deflated *deflated = member_create(sizeof *deflated, &ops, archive, place, name, error);
    if (!deflated)
        return NULL;
    struct source *source = &deflated->member.source;
    deflated->block_count = max_u64(divide_up(place.size, BLOCK_BYTES), 1);
    for (size_t i = 0; i < WINDOW_BLOCKS; i++)
        deflated->held[i] = NO_BLOCK;
    size_t buffers = INPUT_BYTES + min_u64(place.size, WINDOW_BLOCKS * BLOCK_BYTES);
    source->held_bytes =
        buffers + INFLATER_BYTES * (deflated->block_count > WINDOW_BLOCKS ? MAX_POINTS + 2 : 1);
    deflated->input = reallocate(NULL, buffers, 1, error);
    if (!deflated->input) {
        source_close(source);
        return NULL;
    }
    deflated->window = deflated->input + INPUT_BYTES;
    return source;
}
