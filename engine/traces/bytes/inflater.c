#include "traces/bytes/inflater.h"

#include <stdlib.h>

static void advance(struct flow *flow, size_t in_left, size_t out_left)
{
    flow->in += flow->in_size - in_left;
    flow->out += flow->out_size - out_left;
    flow->in_size = in_left;
    flow->out_size = out_left;
}

#if HAVE_ISAL

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

struct inflater {
    struct inflate_state state; /* holds the history too, and no pointer into itself */
};

struct inflater *inflater_create(struct inflater *model, struct error *error)
{
    struct inflater *inflater = reallocate(NULL, 1, sizeof *inflater, error);
    if (inflater && model)
        *inflater = *model;
    else if (inflater)
        isal_inflate_init(&inflater->state);
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    free(inflater);
}

static bool run(struct inflate_state *state, int (*step)(struct inflate_state *), struct flow *flow)
{
    state->next_in = (uint8_t *)flow->in;
    state->avail_in = (uint32_t)flow->in_size;
    state->next_out = flow->out;
    state->avail_out = (uint32_t)flow->out_size;
    if (step(state) != ISAL_DECOMP_OK)
        return false;
    advance(flow, state->avail_in, state->avail_out);
    flow->ended = state->block_state == ISAL_BLOCK_FINISH;
    return true;
}

bool inflater_run(struct inflater *inflater, struct flow *flow)
{
    return run(&inflater->state, isal_inflate, flow);
}

bool inflate_zlib_stream(struct flow *flow)
{
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    return run(&state, isal_inflate_stateless, flow) && flow->ended;
}

uint32_t zip_crc32(uint32_t crc, const void *data, size_t size)
{
    return crc32_gzip_refl(crc, data, size);
}

#else

#include <zlib.h>

struct inflater {
    z_stream stream;
};

struct inflater *inflater_create(struct inflater *model, struct error *error)
{
    struct inflater *inflater = allocate(1, sizeof *inflater, error);
    if (!inflater || Z_OK == (model ? inflateCopy(&inflater->stream, &model->stream)
                                    : inflateInit2(&inflater->stream, -MAX_WBITS)))
        return inflater;
    free(inflater);
    error_set(error, ERROR_FAILED, NULL, "out of memory for inflating");
    return NULL;
}

void inflater_free(struct inflater *inflater)
{
    if (inflater)
        inflateEnd(&inflater->stream);
    free(inflater);
}

bool inflater_run(struct inflater *inflater, struct flow *flow)
{
    z_stream *stream = &inflater->stream;
    stream->next_in = (uint8_t *)flow->in;
    stream->avail_in = (uInt)flow->in_size;
    stream->next_out = flow->out;
    stream->avail_out = (uInt)flow->out_size;
    int status = inflate(stream, Z_NO_FLUSH);
    advance(flow, stream->avail_in, stream->avail_out);
    flow->ended = status == Z_STREAM_END;
    return flow->ended || status == Z_OK || status == Z_BUF_ERROR;
}

bool inflate_zlib_stream(struct flow *flow)
{
    uLong taken = flow->in_size;
    uLongf given = flow->out_size;
    flow->ended = uncompress2(flow->out, &given, flow->in, &taken) == Z_OK;
    advance(flow, flow->in_size - taken, flow->out_size - given);
    return flow->ended;
}

uint32_t zip_crc32(uint32_t crc, const void *data, size_t size)
{
    return (uint32_t)crc32_z(crc, data, size);
}

#endif
