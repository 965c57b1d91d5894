/* Inflating and CRC-32, by ISA-L where the build has it and otherwise by zlib. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

#define INFLATER_BYTES (96 * KIB) /* the state of either library fits in this */

/* A place in a raw deflate stream. */
struct inflater;

struct flow {
    const uint8_t *in;
    uint8_t *out;
    size_t in_size, out_size; /* below 4 GiB */
    bool ended;               /* all of the stream has come out */
};

/* At the start of a stream, or at the same place as `model` unless that is NULL. */
struct inflater *inflater_create(struct inflater *model, struct error *error);
void inflater_free(struct inflater *inflater);
/* Advances the flow until it lacks input or room. False if the stream is damaged. */
bool inflater_run(struct inflater *inflater, struct flow *flow);

/* The same for one whole stream in zlib's wrapper, whose checksum is verified. */
bool inflate_zlib_stream(struct flow *flow);

/* Continues the CRC-32 of ZIP and gzip, which starts from 0. */
uint32_t zip_crc32(uint32_t crc, const void *data, size_t size);
