/* The reference for every variant of the sums, and what other processors run. */
#include <math.h>

#include "plain/pack.h"
#include "plain/sliding.h"

ALWAYS_INLINE int32_t integer_at(const void *row, enum lane_type type, size_t lane)
{
    return type == LANE_I16 ? ((const int16_t *)row)[lane] : ((const int32_t *)row)[lane];
}

ALWAYS_INLINE double real_at(const void *row, enum lane_type type, size_t lane)
{
    return type == LANE_F32 ? ((const float *)row)[lane] : ((const double *)row)[lane];
}

/* A square is at most 2^62, so its halves are summed apart: 4,096 of either fit easily. */
ALWAYS_INLINE void integer_moments(const void *restrict tile, enum lane_type type,
                                   const struct row_list *restrict list,
                                   struct integer_moments *restrict out)
{
    *out = (struct integer_moments){0};
    for (size_t lane = 0; lane < lane_count(type); lane++) {
        out->min[lane] = INT32_MAX;
        out->max[lane] = INT32_MIN;
    }
    for (size_t i = 0; i < list->count; i++) {
        const void *row = tile_row(tile, list->rows[i]);
        for (size_t lane = 0; lane < lane_count(type); lane++) {
            int32_t x = integer_at(row, type, lane);
            uint64_t square = (uint64_t)((int64_t)x * x);
            out->sum[lane] += x;
            out->squares_high[lane] += square >> 32;
            out->squares_low[lane] += square & UINT32_MAX;
            out->min[lane] = x < out->min[lane] ? x : out->min[lane];
            out->max[lane] = x > out->max[lane] ? x : out->max[lane];
        }
    }
}

ALWAYS_INLINE void float_moments(const void *restrict tile, enum lane_type type,
                                 const struct row_list *restrict list,
                                 const double *restrict centre, struct float_moments *restrict out)
{
    *out = (struct float_moments){0};
    for (size_t lane = 0; lane < lane_count(type); lane++) {
        out->min[lane] = INFINITY;
        out->max[lane] = -INFINITY;
    }
    for (size_t i = 0; i < list->count; i++) {
        const void *row = tile_row(tile, list->rows[i]);
        for (size_t lane = 0; lane < lane_count(type); lane++) {
            double x = real_at(row, type, lane);
            double deviation = x - centre[lane];
            out->sum[lane] += deviation;
            out->squares[lane] += deviation * deviation;
            out->min[lane] = x < out->min[lane] ? x : out->min[lane];
            out->max[lane] = x > out->max[lane] ? x : out->max[lane];
        }
    }
}

static void moments_i32(const void *tile, const struct row_list *list, struct integer_moments *out)
{
    integer_moments(tile, LANE_I32, list, out);
}

static void moments_f32(const void *tile, const struct row_list *list, const double *centre,
                        struct float_moments *out)
{
    float_moments(tile, LANE_F32, list, centre, out);
}

static void moments_f64(const void *tile, const struct row_list *list, const double *centre,
                        struct float_moments *out)
{
    float_moments(tile, LANE_F64, list, centre, out);
}

static void moments_i16(const void *tile, const struct row_list *list, struct integer_moments *out)
{
    integer_moments(tile, LANE_I16, list, out);
}

static void class_sums_i16(const void *tile, const struct class_order *order,
                           const struct lane_bounds *bounds, int32_t *cells)
{
    (void)bounds;
    for (size_t v = 0; v < CLASSES; v++) {
        /* Unsigned, because an unused lane may wrap. */
        uint32_t *restrict sums = (uint32_t *)cells + v * MAX_LANES;
        for (size_t i = order->starts[v]; i < order->starts[v + 1]; i++) {
            const int16_t *restrict row = tile_row(tile, order->rows[i]);
            for (size_t lane = 0; lane < MAX_LANES; lane++)
                sums[lane] += (uint32_t)integer_at(row, LANE_I16, lane);
        }
    }
}

static void class_sums_i32(const void *tile, const struct class_order *order, int64_t *cells)
{
    const size_t lanes = lane_count(LANE_I32);
    for (size_t v = 0; v < CLASSES; v++) {
        for (size_t i = order->starts[v]; i < order->starts[v + 1]; i++) {
            const int32_t *row = tile_row(tile, order->rows[i]);
            for (size_t lane = 0; lane < lanes; lane++)
                cells[v * lanes + lane] += row[lane];
        }
    }
}

ALWAYS_INLINE void float_class_sums(const void *restrict tile, enum lane_type type,
                                    const struct class_order *order, const double *restrict centre,
                                    double *restrict cells)
{
    const size_t lanes = lane_count(type);
    for (size_t v = 0; v < CLASSES; v++) {
        for (size_t i = order->starts[v]; i < order->starts[v + 1]; i++) {
            const void *row = tile_row(tile, order->rows[i]);
            for (size_t lane = 0; lane < lanes; lane++)
                cells[v * lanes + lane] += real_at(row, type, lane) - centre[lane];
        }
    }
}

static void class_sums_f32(const void *tile, const struct class_order *order, const double *centre,
                           double *cells)
{
    float_class_sums(tile, LANE_F32, order, centre, cells);
}

static void class_sums_f64(const void *tile, const struct class_order *order, const double *centre,
                           double *cells)
{
    float_class_sums(tile, LANE_F64, order, centre, cells);
}

void install_scalar_kernels(struct kernels *kernels)
{
    kernels->isa = ISA_SCALAR;
    install_scalar_aes(kernels);
    install_scalar_crc32c(kernels);
    install_scalar_correlation(kernels);
    install_scalar_powers(kernels);
    install_packers(kernels);
    install_sliding(kernels);
    kernels->moments_i16 = moments_i16;
    kernels->moments_i32 = moments_i32;
    kernels->moments_f32 = moments_f32;
    kernels->moments_f64 = moments_f64;
    kernels->class_sums_i16 = class_sums_i16;
    kernels->class_sums_i32 = class_sums_i32;
    kernels->class_sums_f32 = class_sums_f32;
    kernels->class_sums_f64 = class_sums_f64;
}
