/* The format is RFC 1951's: one block with dynamic codes, of which only the distances' vary. */
#include "base/deflate_repeats.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define WINDOW_BYTES 32768
#define HASH_BITS 14
#define FEWEST_VALUES 16384 /* to outweigh the first occurrences */
#define SURVEY_STEP 13      /* a prime, so as not to fall in step with the traces */
#define END_OF_BLOCK 256
#define LITERAL_SYMBOLS 263 /* up to that of a match of 8 bytes */
#define DISTANCE_SYMBOLS 30
#define LONGEST_CODE 15

#define INLINED static inline __attribute__((always_inline))

/* Bits in the order of the stream, the first one lowest. */
struct code {
    uint32_t bits, length;
};

struct workspace {
    uint16_t last_seen[1 << HASH_BITS];        /* a value's index, modulo 2^16 */
    struct code matches[WINDOW_BYTES / 4 + 1]; /* by distance */
    struct code literals[LITERAL_SYMBOLS];
    uint16_t distances[]; /* in values; 0 for one that is not in the window */
};

struct bit_writer {
    uint8_t *next;
    uint64_t pending;
    unsigned count;
};

size_t deflate_repeats_bytes(size_t size)
{
    return sizeof(struct workspace) + size / 4 * sizeof(uint16_t);
}

INLINED void put(struct bit_writer *writer, struct code code)
{
    writer->pending |= (uint64_t)code.bits << writer->count;
    writer->count += code.length;
    uint64_t bytes = htole64(writer->pending);
    memcpy(writer->next, &bytes, sizeof bytes);
    writer->next += writer->count / 8;
    writer->pending >>= writer->count & ~7U;
    writer->count %= 8;
}

INLINED uint64_t value_of(const uint8_t *values, size_t size, size_t index)
{
    uint64_t value = 0;
    memcpy(&value, values + index * size, size);
    return value;
}

INLINED void find_distances(const uint8_t *values, size_t count, size_t size,
                            struct workspace *work)
{
    /* Every entry is then the low bits of an index that has been passed. */
    memset(work->last_seen, 0, sizeof work->last_seen);
    for (size_t i = 0; i < count; i++) {
        uint64_t value = value_of(values, size, i);
        uint16_t *seen =
            &work->last_seen[(value ^ value >> 29) * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS)];
        uint16_t distance = (uint16_t)(i - *seen);
        *seen = (uint16_t)i;
        bool found =
            distance <= WINDOW_BYTES / size && value_of(values, size, i - distance) == value;
        work->distances[i] = found ? distance : 0;
    }
}

/* For a distance of 4 bytes or more: how many low bits of distance - 1 follow its symbol. */
static unsigned extra_bits(unsigned bytes)
{
    return 30 - (unsigned)__builtin_clz(bytes - 1);
}

static unsigned distance_symbol(unsigned bytes)
{
    return 2 * extra_bits(bytes) + ((bytes - 1) >> extra_bits(bytes));
}

/* Counts the distances' symbols in a sample. False if many values are new, or come in runs that
 * recur, both of which a general encoder handles better. */
static bool survey(const uint8_t *values, size_t count, size_t size, const uint16_t *distances,
                   uint32_t *weights)
{
    size_t surveyed = 0;
    size_t new_values = 0;
    size_t pairs = 0;
    for (size_t i = 0; i + 1 < count; i += SURVEY_STEP, surveyed++) {
        if (distances[i]) {
            weights[distance_symbol(distances[i] * (unsigned)size)]++;
            pairs +=
                memcmp(values + (i + 1) * size, values + (i + 1 - distances[i]) * size, size) == 0;
        } else {
            new_values++;
        }
    }
    /* A code of 16 bits would need a weight under 1/1597 of the total, the 17th Fibonacci number.
     */
    for (size_t i = 0; i < DISTANCE_SYMBOLS; i++)
        weights[i] += (uint32_t)(surveyed / 1024 + 1);
    return new_values < surveyed / 8 && pairs < surveyed / 16;
}

/* Huffman's rule, with each tree named by one of its symbols. It uses the weights up. */
static void choose_lengths(uint32_t *weights, struct code *codes)
{
    size_t tree[DISTANCE_SYMBOLS];
    for (size_t i = 0; i < DISTANCE_SYMBOLS; i++)
        tree[i] = i;
    for (size_t merges = 1; merges < DISTANCE_SYMBOLS; merges++) {
        size_t lightest[2] = {0};
        uint32_t sum = 0;
        for (size_t k = 0; k < 2; k++) {
            for (size_t i = 0; i < DISTANCE_SYMBOLS; i++)
                lightest[k] = weights[i] < weights[lightest[k]] ? i : lightest[k];
            sum += weights[lightest[k]];
            weights[lightest[k]] = UINT32_MAX;
        }
        weights[lightest[0]] = sum;
        for (size_t i = 0; i < DISTANCE_SYMBOLS; i++) {
            tree[i] = tree[i] == lightest[1] ? lightest[0] : tree[i];
            codes[i].length += tree[i] == lightest[0];
        }
    }
}

static uint32_t reversed(uint32_t bits, unsigned length)
{
    uint32_t mirror = 0;
    for (unsigned i = 0; i < length; i++)
        mirror = mirror << 1 | (bits >> i & 1);
    return mirror;
}

static void assign_bits(struct code *codes, size_t count)
{
    uint32_t next = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++, next *= 2) {
        for (size_t i = 0; i < count; i++) {
            if (codes[i].length == length)
                codes[i].bits = reversed(next++, length);
        }
    }
}

/* Half of the code space goes to the one length of match, a quarter to the zero byte, and the rest
 * to the other 255 bytes and the end of the block. */
static void build_codes(struct workspace *work, unsigned size, struct code *distances)
{
    for (size_t i = 0; i < LITERAL_SYMBOLS; i++)
        work->literals[i] = (struct code){0, i == 0 ? 2 : i <= END_OF_BLOCK ? 10 : 0};
    work->literals[END_OF_BLOCK + size - 2].length = 1;
    assign_bits(work->literals, LITERAL_SYMBOLS);
    assign_bits(distances, DISTANCE_SYMBOLS);
    for (unsigned bytes = size; bytes <= WINDOW_BYTES; bytes += size) {
        struct code symbol = distances[distance_symbol(bytes)];
        uint32_t extra = (bytes - 1) & ((1U << extra_bits(bytes)) - 1);
        /* The length's code is one zero bit. */
        work->matches[bytes / size] = (struct code){(symbol.bits | extra << symbol.length) << 1,
                                                    1 + symbol.length + extra_bits(bytes)};
    }
}

/* The lengths of the codes are written in four bits each, with no runs. */
static void put_header(struct bit_writer *writer, const struct code *literals,
                       const struct code *distances)
{
    put(writer, (struct code){2 << 1, 3}); /* not the last block; dynamic codes */
    put(writer, (struct code){LITERAL_SYMBOLS - 257, 5});
    put(writer, (struct code){DISTANCE_SYMBOLS - 1, 5});
    put(writer, (struct code){19 - 4, 4});
    for (size_t i = 0; i < 19; i++)
        put(writer, (struct code){i < 3 ? 0 : 4, 3}); /* the three symbols for runs come first */
    for (size_t i = 0; i < LITERAL_SYMBOLS + DISTANCE_SYMBOLS; i++) {
        struct code code = i < LITERAL_SYMBOLS ? literals[i] : distances[i - LITERAL_SYMBOLS];
        put(writer, (struct code){reversed(code.length, 4), 4});
    }
}

/* The survey saw only a sample, so the room is checked along the way. */
static bool put_values(struct bit_writer *shared, const uint8_t *values, size_t count, size_t size,
                       const struct workspace *work, const uint8_t *end)
{
    enum {
        STRETCH = 256,
        MARGIN = STRETCH * 10 + 32 /* a value takes at most 10 bytes; and for the end */
    };
    struct bit_writer writer = *shared;
    for (size_t i = 0; i < count;) {
        if (end - writer.next < MARGIN)
            return false;
        for (size_t stop = i + STRETCH < count ? i + STRETCH : count; i < stop; i++) {
            if (__builtin_expect(work->distances[i], 1) != 0) {
                put(&writer, work->matches[work->distances[i]]);
                continue;
            }
            for (size_t byte = 0; byte < size; byte++)
                put(&writer, work->literals[values[i * size + byte]]);
        }
    }
    *shared = writer;
    return true;
}

size_t deflate_repeats(const void *values, size_t size, size_t value_size, void *packed,
                       void *memory)
{
    struct workspace *work = memory;
    size_t count = size / value_size;
    if (count < FEWEST_VALUES)
        return 0;
    if (value_size == 4)
        find_distances(values, count, 4, work);
    else
        find_distances(values, count, 8, work);
    uint32_t weights[DISTANCE_SYMBOLS] = {0};
    if (!survey(values, count, value_size, work->distances, weights))
        return 0;
    struct code distances[DISTANCE_SYMBOLS] = {0};
    choose_lengths(weights, distances);
    build_codes(work, (unsigned)value_size, distances);

    struct bit_writer writer = {.next = packed};
    put_header(&writer, work->literals, distances);
    if (!put_values(&writer, values, count, value_size, work, (uint8_t *)packed + size))
        return 0;
    put(&writer, work->literals[END_OF_BLOCK]);
    /* An empty stored block, to end on a byte. */
    put(&writer, (struct code){0, 3});
    put(&writer, (struct code){0, -writer.count % 8});
    put(&writer, (struct code){0xffff0000, 32});
    return (size_t)(writer.next - (uint8_t *)packed);
}
