/* Stored samples to lanes. Plain C, which each instruction set compiles for itself. */
#pragma once

#include <string.h>

#include "variants.h"

/* Returns non-zero if a sample did not survive. */
typedef unsigned row_packer(const void *restrict source, void *restrict lanes, size_t count,
                            struct grid grid);

ALWAYS_INLINE bool pack_rows(const struct pack_request *request, size_t source_size,
                             enum lane_type type, row_packer *pack_row)
{
    const struct pack_request r = *request;
    unsigned lost = 0;
    for (size_t row = 0; row < r.rows; row++) {
        const void *source = (const char *)r.source + row * r.source_stride * source_size;
        void *lanes = (char *)r.lanes + row * TILE_ROW_BYTES;
        /* The constant count lets the compiler unroll the usual case. */
        if (r.columns == lane_count(type))
            lost |= pack_row(source, lanes, lane_count(type), r.grid);
        else
            lost |= pack_row(source, lanes, r.columns, r.grid);
    }
    return !lost;
}

ALWAYS_INLINE unsigned widen_u8(const void *restrict source, void *restrict lanes, size_t count,
                                struct grid grid)
{
    (void)grid;
    for (size_t i = 0; i < count; i++)
        ((int16_t *)lanes)[i] = ((const uint8_t *)source)[i];
    return 0;
}

ALWAYS_INLINE unsigned widen_i8(const void *restrict source, void *restrict lanes, size_t count,
                                struct grid grid)
{
    (void)grid;
    for (size_t i = 0; i < count; i++)
        ((int16_t *)lanes)[i] = (int16_t)((const int8_t *)source)[i];
    return 0;
}

ALWAYS_INLINE unsigned unbias_u16(const void *restrict source, void *restrict lanes, size_t count,
                                  struct grid grid)
{
    (void)grid;
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)lanes)[i] = ((const uint16_t *)source)[i] ^ 0x8000U;
    return 0;
}

ALWAYS_INLINE unsigned unbias_u32(const void *restrict source, void *restrict lanes, size_t count,
                                  struct grid grid)
{
    (void)grid;
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)lanes)[i] = ((const uint32_t *)source)[i] ^ 0x80000000U;
    return 0;
}

/* Adding 1.5 * 2^23 leaves the nearest integer in the low bits, with none of a cast's undefined
 * cases. The way back is exact, so a code that reproduces its sample is right however it arose. */
ALWAYS_INLINE unsigned encode_f32(const void *restrict source, void *restrict lanes, size_t count,
                                  struct grid grid)
{
    const float step = (float)grid.step;
    const float origin = (float)grid.origin;
    const float codes_per_unit = 1 / step;
    unsigned lost = 0;
    for (size_t i = 0; i < count; i++) {
        float sample = ((const float *)source)[i];
        float rounded = (sample - origin) * codes_per_unit + 0x1.8p23F;
        uint32_t bits;
        memcpy(&bits, &rounded, sizeof bits);
        int32_t code = (int32_t)(bits << 16) >> 16;
        lost |= (float)code * step + origin != sample;
        ((int16_t *)lanes)[i] = (int16_t)code;
    }
    return lost;
}

ALWAYS_INLINE unsigned encode_f64(const void *restrict source, void *restrict lanes, size_t count,
                                  struct grid grid)
{
    const double codes_per_unit = 1 / grid.step;
    uint64_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        double sample = ((const double *)source)[i];
        double rounded = (sample - grid.origin) * codes_per_unit + 0x1.8p52;
        uint64_t bits;
        memcpy(&bits, &rounded, sizeof bits);
        int32_t code = (int32_t)((uint32_t)bits << 16) >> 16;
        lost |= code * grid.step + grid.origin != sample;
        ((int16_t *)lanes)[i] = (int16_t)code;
    }
    return (unsigned)lost;
}

ALWAYS_INLINE bool copy_rows(const struct pack_request *request, size_t size)
{
    const struct pack_request r = *request;
    for (size_t row = 0; row < r.rows; row++) {
        const void *source = (const char *)r.source + row * r.source_stride * size;
        void *lanes = (char *)r.lanes + row * TILE_ROW_BYTES;
        if (r.columns * size == TILE_ROW_BYTES)
            memcpy(lanes, source, TILE_ROW_BYTES);
        else
            memcpy(lanes, source, r.columns * size);
    }
    return true;
}

static bool pack_u8(const struct pack_request *request)
{
    return pack_rows(request, 1, LANE_I16, widen_u8);
}

static bool pack_i8(const struct pack_request *request)
{
    return pack_rows(request, 1, LANE_I16, widen_i8);
}

static bool pack_u16(const struct pack_request *request)
{
    return pack_rows(request, 2, LANE_I16, unbias_u16);
}

static bool pack_u32(const struct pack_request *request)
{
    return pack_rows(request, 4, LANE_I32, unbias_u32);
}

static bool pack_grid_f32(const struct pack_request *request)
{
    return pack_rows(request, 4, LANE_I16, encode_f32);
}

static bool pack_grid_f64(const struct pack_request *request)
{
    return pack_rows(request, 8, LANE_I16, encode_f64);
}

static bool pack_copy_16(const struct pack_request *request)
{
    return copy_rows(request, 2);
}

static bool pack_copy_32(const struct pack_request *request)
{
    return copy_rows(request, 4);
}

static bool pack_copy_64(const struct pack_request *request)
{
    return copy_rows(request, 8);
}

static void install_packers(struct kernels *kernels)
{
    kernels->pack[PACK_U8] = pack_u8;
    kernels->pack[PACK_I8] = pack_i8;
    kernels->pack[PACK_U16] = pack_u16;
    kernels->pack[PACK_U32] = pack_u32;
    kernels->pack[PACK_GRID_F32] = pack_grid_f32;
    kernels->pack[PACK_GRID_F64] = pack_grid_f64;
    kernels->pack[PACK_COPY_16] = pack_copy_16;
    kernels->pack[PACK_COPY_32] = pack_copy_32;
    kernels->pack[PACK_COPY_64] = pack_copy_64;
}
