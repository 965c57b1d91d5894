#include "traces/hdf5/filters.h"

#include <lzf.h>
#include <string.h>

#include "traces/bytes/inflater.h"

#define FILTER_LZF 32000

/* Its third parameter is the size of a chunk, which an earlier filter may have enlarged a little.
 */
/* NOLINTBEGIN(readability-non-const-parameter): the library sets the signature. */
static size_t undo_lzf(unsigned flags, size_t parameter_count, const unsigned parameters[],
                       size_t size, size_t *room, void **data)
{
    if (!(flags & H5Z_FLAG_REVERSE) || parameter_count < 3 || parameters[2] > GIB || !size)
        return 0;
    unsigned most = parameters[2] + (unsigned)KIB;
    void *values = H5allocate_memory(most, true);
    size_t count = values ? lzf_decompress(*data, (unsigned)size, values, most) : 0;
    H5free_memory(count ? *data : values);
    if (count) {
        *data = values;
        *room = most;
    }
    return count;
}
/* NOLINTEND(readability-non-const-parameter) */

void filters_teach_library(void)
{
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = FILTER_LZF,
                                     .decoder_present = true,
                                     .name = "lzf",
                                     .filter = undo_lzf};
    H5Zregister(&lzf);
}

static const char *filter_name(H5Z_filter_t id, const char *name_in_file)
{
    static const struct {
        H5Z_filter_t id;
        const char *name;
    } known[] = {{4, "szip"},           {305, "LZO"},      {307, "bzip2"},
                 {32001, "Blosc"},      {32004, "LZ4"},    {32013, "ZFP"},
                 {32008, "bitshuffle"}, {32026, "Blosc2"}, {32015, "Zstandard"}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].id == id)
            return known[i].name;
    }
    return name_in_file[0] ? name_in_file : "unknown";
}

static bool can_undo(const struct filters *filters, H5Z_filter_t id, unsigned parameter)
{
    for (unsigned i = 0; i < filters->count; i++) {
        if (filters->in_order_of_writing[i] == id)
            return false;
    }
    return id == H5Z_FILTER_DEFLATE || id == FILTER_LZF || id == H5Z_FILTER_FLETCHER32 ||
           (id == H5Z_FILTER_SHUFFLE && parameter == filters->value_size);
}

bool filters_learn(struct filters *filters, hid_t creation, const struct array *array,
                   struct error *error)
{
    *filters = (struct filters){.value_size = value_size(array->type)};
    int count = H5Pget_nfilters(creation);
    for (int i = 0; i < count; i++) {
        unsigned parameter = 0;
        size_t parameters = 1;
        char name[64] = "";
        H5Z_filter_t id = H5Pget_filter2(creation, (unsigned)i, NULL, &parameters, &parameter,
                                         sizeof name, name, NULL);
        if (can_undo(filters, id, parameter))
            filters->in_order_of_writing[filters->count++] = id;
        else if (H5Zfilter_avail(id) > 0)
            filters->need_library = true;
        else
            return fail_input(error,
                              "%s: it is packed with the %s filter (%d), which tracemill does not "
                              "have; save it again with gzip, with LZF or without compression",
                              array->name, filter_name(id, name), id);
    }
    unsigned options = 0;
    if (count > 0 && H5Pget_chunk_opts(creation, &options) >= 0 &&
        (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS))
        filters->need_library = true;
    return true;
}

/* Modulo 65535, in ones' complement: only a sum of zeros gives 0. */
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

/* Over big-endian words, the last one padded with a zero. */
static uint32_t fletcher32(const uint8_t *bytes, size_t size)
{
    uint64_t sum = 0;
    uint64_t sum_of_sums = 0; /* below 2^16 * (2^19)^2 after a MiB */
    for (size_t i = 0; i < size;) {
        for (size_t end = min_u64(i + MIB, size); i < end; i += 2) {
            sum += (unsigned)bytes[i] << 8 | (i + 1 < size ? bytes[i + 1] : 0U);
            sum_of_sums += sum;
        }
        sum = fold(sum);
        sum_of_sums = fold(sum_of_sums);
    }
    return (uint32_t)(sum_of_sums << 16 | sum);
}

static bool strip_fletcher32(struct stored_chunk *chunk)
{
    if (chunk->size < FLETCHER_BYTES)
        return false;
    chunk->size -= FLETCHER_BYTES;
    const uint8_t *tail = (const uint8_t *)chunk->data + chunk->size;
    uint32_t stored = 0;
    for (unsigned i = 0; i < FLETCHER_BYTES; i++)
        stored |= (uint32_t)tail[i] << 8 * i;
    return stored == fletcher32(chunk->data, chunk->size);
}

/* Inlined for each size, so that the compiler interleaves with vector instructions. */
static inline __attribute__((always_inline)) void
interleave(const uint8_t *restrict planes, uint8_t *restrict values, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < size; byte++)
            values[i * size + byte] = planes[byte * count + i];
    }
}

static void unshuffle(const struct stored_chunk *chunk, size_t size)
{
    size_t count = chunk->size / size;
    if (size == 2)
        interleave(chunk->data, chunk->spare, count, 2);
    else if (size == 4)
        interleave(chunk->data, chunk->spare, count, 4);
    else
        interleave(chunk->data, chunk->spare, count, 8);
    memcpy((char *)chunk->spare + count * size, (char *)chunk->data + count * size,
           chunk->size % size);
}

static void take_spare(struct stored_chunk *chunk)
{
    void *filled = chunk->spare;
    chunk->spare = chunk->data;
    chunk->data = filled;
}

static bool decompress(struct stored_chunk *chunk, H5Z_filter_t id, size_t room)
{
    struct flow flow = {chunk->data, chunk->spare, chunk->size, room, false};
    if (id == FILTER_LZF && chunk->size)
        chunk->size = lzf_decompress(flow.in, (unsigned)flow.in_size, flow.out, (unsigned)room);
    else
        chunk->size = inflate_zlib_stream(&flow) ? room - flow.out_size : 0;
    take_spare(chunk);
    return chunk->size;
}

const void *filters_undo(const struct filters *filters, struct stored_chunk chunk, size_t size,
                         const char **cause)
{
    for (unsigned i = filters->count; i-- > 0;) {
        H5Z_filter_t id = filters->in_order_of_writing[i];
        if (chunk.skipped_filters >> i & 1)
            continue;
        if (id == H5Z_FILTER_FLETCHER32 && !strip_fletcher32(&chunk)) {
            *cause = "its Fletcher-32 checksum does not match";
            return NULL;
        }
        if ((id == H5Z_FILTER_DEFLATE || id == FILTER_LZF) &&
            !decompress(&chunk, id, size + FLETCHER_BYTES)) {
            *cause = "it does not decompress";
            return NULL;
        }
        if (id == H5Z_FILTER_SHUFFLE && filters->value_size > 1) {
            unshuffle(&chunk, filters->value_size);
            take_spare(&chunk);
        }
    }
    *cause = "it has the wrong size";
    return chunk.size == size ? chunk.data : NULL;
}
