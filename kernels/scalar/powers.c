/* Sums of higher powers; see power_table.h. */
#include "plain/power_pieces.h"

static void powers_i16(const void *tile, const struct row_list *list, int32_t *cells)
{
    int64_t totals[POWER_TERMS][MAX_LANES] = {{0}};
    for (size_t i = 0; i < list->count; i++) {
        const int16_t *row = tile_row(tile, list->rows[i]);
        for (size_t lane = 0; lane < MAX_LANES; lane++) {
            const int64_t x = row[lane];
            const int64_t q = x * x;
            const int64_t terms[POWER_TERMS] = POWER_TERM_LIST(x, q, q >> 15, q & 0x7fff);
            for (size_t term = 0; term < POWER_TERMS; term++)
                totals[term][lane] += terms[term];
        }
    }
    add_power_pieces(totals, cells);
}

ALWAYS_INLINE void float_powers(const void *restrict tile, enum lane_type type,
                                const struct row_list *restrict list, const double *restrict centre,
                                double *restrict cells)
{
    const size_t lanes = lane_count(type);
    double sums[FLOAT_POWERS][MAX_LANES / 2] = {{0}};
    for (size_t i = 0; i < list->count; i++) {
        const void *row = tile_row(tile, list->rows[i]);
        for (size_t lane = 0; lane < lanes; lane++) {
            const double d =
                (type == LANE_F32 ? ((const float *)row)[lane] : ((const double *)row)[lane]) -
                centre[lane];
            const double square = d * d;
            const double cube = square * d;
            sums[0][lane] += cube;
            sums[1][lane] += square * square;
            sums[2][lane] += cube * square;
            sums[3][lane] += cube * cube;
        }
    }
    for (size_t power = 0; power < FLOAT_POWERS; power++) {
        for (size_t lane = 0; lane < lanes; lane++)
            cells[power * lanes + lane] += sums[power][lane];
    }
}

static void powers_f32(const void *tile, const struct row_list *list, const double *centre,
                       double *cells)
{
    float_powers(tile, LANE_F32, list, centre, cells);
}

static void powers_f64(const void *tile, const struct row_list *list, const double *centre,
                       double *cells)
{
    float_powers(tile, LANE_F64, list, centre, cells);
}

void install_scalar_powers(struct kernels *kernels)
{
    kernels->powers_i16 = powers_i16;
    kernels->powers_f32 = powers_f32;
    kernels->powers_f64 = powers_f64;
}
