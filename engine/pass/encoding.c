#include "pass/encoding.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define PROBE_ROWS 8
#define PROBE_SAMPLES 4096

struct encoding encoding_of_type(enum value_type type)
{
    static const struct encoding encodings[] = {
        [VALUE_U8] = {LANE_I16, PACK_U8, {1, 0}},
        [VALUE_I8] = {LANE_I16, PACK_I8, {1, 0}},
        [VALUE_U16] = {LANE_I16, PACK_U16, {1, 0x1p15}},
        [VALUE_I16] = {LANE_I16, PACK_COPY_16, {1, 0}},
        [VALUE_U32] = {LANE_I32, PACK_U32, {1, 0x1p31}},
        [VALUE_I32] = {LANE_I32, PACK_COPY_32, {1, 0}},
        [VALUE_F32] = {LANE_F32, PACK_COPY_32, {1, 0}},
        [VALUE_F64] = {LANE_F64, PACK_COPY_64, {1, 0}},
    };
    return encodings[type];
}

/* The largest k for which the value is a multiple of 2^k. It is finite and not zero. */
static int lowest_bit(double value)
{
    int exponent;
    uint64_t mantissa = (uint64_t)ldexp(fabs(frexp(value, &exponent)), 53);
    return exponent - 53 + __builtin_ctzll(mantissa);
}

/* Only steps that are powers of two: on those, codes and floats give the very same statistics. */
static bool find_grid(const void *values, enum value_type type, size_t count, struct grid *grid)
{
    int finest = INT_MAX;
    double min = INFINITY;
    double max = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double value = value_at(values, type, i);
        if (!isfinite(value))
            return false;
        if (value != 0 && lowest_bit(value) < finest)
            finest = lowest_bit(value);
        min = fmin(min, value);
        max = fmax(max, value);
    }
    if (finest < -100 || finest > 100) /* keeps float32 clear of overflow and denormals */
        return false;
    double step = ldexp(1, finest);
    double middle = ceil((min / step + max / step) / 2);
    *grid = (struct grid){step, middle * step};
    double largest_exact = type == VALUE_F32 ? 0x1p24 : 0x1p53;
    return (max - min) / step <= UINT16_MAX && fabs(middle) + 0x1p15 <= largest_exact;
}

bool encoding_guess(struct encoding *encoding, const struct input *input, struct error *error)
{
    struct array *traces = input->set->traces;
    *encoding = encoding_of_type(traces->type);
    if (!value_is_float(traces->type))
        return true;

    struct range rows = input->traces;
    struct range samples = input->samples;
    rows.end = min_u64(rows.end, rows.begin + PROBE_ROWS);
    samples.end = min_u64(samples.end, samples.begin + PROBE_SAMPLES);
    size_t count = range_length(rows) * range_length(samples);
    void *values = allocate(count, value_size(traces->type), error);
    struct read_scratch scratch = {0};
    bool ok = values && array_read(traces, rows, samples, values, &scratch, error);
    struct grid grid;
    if (ok && find_grid(values, traces->type, count, &grid))
        *encoding = (struct encoding){
            LANE_I16, traces->type == VALUE_F32 ? PACK_GRID_F32 : PACK_GRID_F64, grid};
    read_scratch_free(&scratch);
    free(values);
    return ok;
}
