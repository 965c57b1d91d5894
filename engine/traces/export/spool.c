#include "traces/export/spool.h"

#include <pthread.h>
#include <zlib.h>

#include "base/deflate_repeats.h"
#include "base/deflater.h"
#include "traces/bytes/inflater.h"
#include "traces/export/stream.h"

struct packer {
    struct buffer plain, packed, memo, repeats;
    struct deflater deflater;
};

struct packet {
    const void *bytes;
    size_t size, plain_size;
    size_t float_size; /* 0 unless the bytes are floats */
    uint32_t checksum;
};

struct spooling {
    struct spool *spool;
    const struct rendering *rendering;
    struct parcelling parcelling;
    size_t plain_bytes;
    const struct slab *slab;
    struct packer packers[MAX_WRITING_THREADS];

    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn; /* the parcel that takes its place next */
};

static void packer_free(struct packer *packer)
{
    buffer_free(&packer->plain);
    buffer_free(&packer->packed);
    buffer_free(&packer->memo);
    buffer_free(&packer->repeats);
    deflater_free(&packer->deflater);
}

static bool pack(const struct spool *spool, struct packer *packer, struct packet *packet,
                 struct error *error)
{
    packet->plain_size = packet->size;
    if (spool->checksummed)
        packet->checksum = zip_crc32(0, packet->bytes, packet->size);
    if (!spool->deflated)
        return true;
    if (!buffer_reserve(&packer->packed, deflate_bound(packet->size), error) ||
        !buffer_reserve(&packer->repeats, deflate_repeats_bytes(packet->size), error))
        return false;
    packet->size = packet->float_size
                       ? deflate_repeats(packet->bytes, packet->plain_size, packet->float_size,
                                         packer->packed.data, packer->repeats.data)
                       : 0;
    if (!packet->size)
        packet->size = deflate_bytes(&packer->deflater, DEFLATE_PART, packet->bytes,
                                     packet->plain_size, packer->packed.data, error);
    packet->bytes = packer->packed.data;
    return packet->size > 0;
}

static uint64_t take_place(struct spool *spool, const struct packet *packet)
{
    if (spool->checksummed)
        spool->checksum =
            (uint32_t)crc32_combine(spool->checksum, packet->checksum, (z_off_t)packet->plain_size);
    spool->offset += packet->size;
    return spool->offset - packet->size;
}

static bool write_packet(const struct spool *spool, const struct packet *packet, uint64_t offset,
                         struct error *error)
{
    return write_at(spool->file->descriptor, packet->bytes, packet->size, offset, spool->file->path,
                    error);
}

bool spool_bytes(struct spool *spool, const void *bytes, size_t size, struct error *error)
{
    struct packer packer = {0};
    struct packet packet = {.bytes = bytes, .size = size};
    bool ok = pack(spool, &packer, &packet, error) &&
              write_packet(spool, &packet, take_place(spool, &packet), error);
    packer_free(&packer);
    return ok;
}

bool spool_finish(struct spool *spool, struct error *error)
{
    struct packet end = {.bytes = DEFLATE_END, .size = sizeof DEFLATE_END - 1};
    return !spool->deflated || write_packet(spool, &end, take_place(spool, &end), error);
}

static bool render(const struct spooling *spooling, struct packer *packer, struct parcel parcel,
                   struct packet *packet, struct error *error)
{
    const struct rendering *rendering = spooling->rendering;
    const struct slab *slab = spooling->slab;
    if (!buffer_reserve(&packer->plain, spooling->plain_bytes, error) ||
        (rendering && !buffer_reserve(&packer->memo, rendering->memo_bytes, error)))
        return false;
    if (rendering) {
        packet->bytes = packer->plain.data;
        packet->size = rendering->render(slab, parcel, packer->plain.data, packer->memo.data);
    } else {
        packet->bytes = slab_values(slab, 0, parcel, packer->plain.data);
        enum value_type type = slab->arrays[0].type;
        packet->size = parcel_values(parcel) * value_size(type);
        packet->float_size = value_is_float(type) ? value_size(type) : 0;
    }
    return true;
}

/* Tasks are handed out in order, and each passes the turn on even if it has failed. */
static bool spool_parcel(void *context, size_t index, unsigned worker, struct error *error)
{
    struct spooling *spooling = context;
    struct packer *packer = &spooling->packers[worker];
    struct packet packet = {0};
    bool ok = render(spooling, packer, parcel_at(&spooling->parcelling, index), &packet, error) &&
              pack(spooling->spool, packer, &packet, error);

    pthread_mutex_lock(&spooling->lock);
    while (spooling->turn != index)
        pthread_cond_wait(&spooling->turn_passed, &spooling->lock);
    uint64_t offset = take_place(spooling->spool, &packet);
    spooling->turn++;
    pthread_cond_broadcast(&spooling->turn_passed);
    pthread_mutex_unlock(&spooling->lock);
    return ok && write_packet(spooling->spool, &packet, offset, error);
}

static bool spool_slab(void *context, const struct slab *slab, struct pool *pool,
                       struct error *error)
{
    struct spooling *spooling = context;
    const struct new_file *file = spooling->spool->file;
    spooling->slab = slab;
    spooling->parcelling.whole = (struct parcel){slab->rows, slab->columns};
    spooling->turn = 0;
    return pool_run(pool, parcel_count(&spooling->parcelling), spool_parcel, spooling, error) &&
           start_writeback(file->descriptor, file->path, error);
}

bool spool_arrays(struct spool *spool, struct exporter *exporter, const struct outgoing *arrays,
                  size_t count, const struct rendering *rendering, struct error *error)
{
    size_t value_bytes = rendering ? rendering->value_bytes : value_size(arrays[0].type);
    struct spooling spooling = {.spool = spool,
                                .rendering = rendering,
                                .parcelling.values = SPOOL_PARCEL_BYTES / value_bytes,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .turn_passed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 1; i < count; i++)
        spooling.parcelling.extra += range_length(arrays[i].columns);
    spooling.plain_bytes = SPOOL_PARCEL_BYTES + spooling.parcelling.extra * value_bytes;

    struct slab_sink sink = {spool_slab, &spooling, .thread_bytes = spooling.plain_bytes};
    sink.thread_bytes += rendering ? rendering->memo_bytes : 0;
    if (spool->deflated)
        sink.thread_bytes += deflate_bound(spooling.plain_bytes) + DEFLATER_BYTES +
                             deflate_repeats_bytes(spooling.plain_bytes);
    bool ok = stream_arrays(exporter, arrays, count, &sink, error);
    for (size_t i = 0; i < COUNT_OF(spooling.packers); i++)
        packer_free(&spooling.packers[i]);
    return ok;
}
