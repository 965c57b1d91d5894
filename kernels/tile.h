/* The data that kernels work on.
 *
 * A tile is up to 4,096 rows of 128 bytes, 64-byte aligned: 512 KiB, which stays in L2 while it is
 * walked once per key byte. Each column is a lane. Kernels always process every lane and never mix
 * lanes, so whatever lies in the unused lanes of a ragged tile spoils only their own results. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TILE_ROW_BYTES 128
#define TILE_MAX_ROWS 4096
#define MAX_LANES 64
#define CLASSES 256

enum lane_type {
    LANE_I16,
    LANE_I32,
    LANE_F32,
    LANE_F64,
};

static inline size_t lane_size(enum lane_type type)
{
    return type == LANE_I16 ? 2 : type == LANE_F64 ? 8 : 4;
}

static inline size_t lane_count(enum lane_type type)
{
    return TILE_ROW_BYTES / lane_size(type);
}

static inline bool lane_is_float(enum lane_type type)
{
    return type == LANE_F32 || type == LANE_F64;
}

static inline const void *tile_row(const void *tile, size_t row)
{
    return (const char *)tile + row * TILE_ROW_BYTES;
}

/* How stored samples become lanes. Every one is exact. */
enum packing {
    PACK_U8,       /* to I16 */
    PACK_I8,       /* to I16 */
    PACK_U16,      /* to I16, less 2^15 */
    PACK_U32,      /* to I32, less 2^31 */
    PACK_GRID_F32, /* to I16, as codes of a grid */
    PACK_GRID_F64,
    PACK_COPY_16,
    PACK_COPY_32,
    PACK_COPY_64,
    PACKING_COUNT,
};

/* sample = lane * step + origin. To pack floats, step must be a power of two and origin a multiple
 * of it, small enough that the formula is exact in their type for every 16-bit code. */
struct grid {
    double step, origin;
};

struct pack_request {
    const void *source;
    size_t source_stride; /* in samples */
    size_t rows, columns;
    void *lanes; /* where in a tile the first sample goes */
    struct grid grid;
};

/* The rows of a tile that take part. */
struct row_list {
    size_t count;
    uint16_t rows[TILE_MAX_ROWS];
};

/* The same rows sorted by one text byte: class v is rows[starts[v]] to rows[starts[v + 1] - 1]. */
struct class_order {
    uint16_t starts[CLASSES + 1];
    uint16_t largest_class;
    uint16_t rows[TILE_MAX_ROWS];
};

/* Of one tile. The sum of squares is squares_high * 2^32 + squares_low. */
struct integer_moments {
    int64_t sum[MAX_LANES];
    uint64_t squares_high[MAX_LANES], squares_low[MAX_LANES];
    int32_t min[MAX_LANES], max[MAX_LANES];
};

/* Sums are of sample - centre. A NaN shows in them, and not in min or max. */
struct float_moments {
    double sum[MAX_LANES / 2], squares[MAX_LANES / 2];
    double min[MAX_LANES / 2], max[MAX_LANES / 2];
};

/* A promise that each listed sample of a lane lies in base[lane] to base[lane] + span. */
struct lane_bounds {
    _Alignas(64) int16_t base[MAX_LANES];
    uint32_t span;
};
