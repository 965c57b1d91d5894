/* Random numbers that depend only on the seed, the trace's index and their purpose, so that any
 * trace can be made again on its own. SplitMix64; not for secrets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The values are part of what a seed means: never renumber them. */
enum random_purpose {
    RANDOM_PLAINTEXT,
    RANDOM_GROUP,
    RANDOM_MASK,
    RANDOM_JITTER,
    RANDOM_NOISE,
    RANDOM_KEY,
    RANDOM_FAULT,
};

struct random_stream {
    uint64_t counter;
};

static inline uint64_t random_next(struct random_stream *stream)
{
    uint64_t bits = stream->counter += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline struct random_stream random_stream_for(uint64_t seed, uint64_t trace,
                                                     enum random_purpose purpose)
{
    struct random_stream stream = {seed};
    stream.counter = random_next(&stream) ^ trace;
    stream.counter = random_next(&stream) ^ (uint64_t)purpose;
    stream.counter = random_next(&stream);
    return stream;
}

static inline void random_fill(struct random_stream stream, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)(random_next(&stream) >> 56);
}
