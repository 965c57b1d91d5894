/* Each sample's sums over the traces, and what follows from them. All in lane units. */
#pragma once

#include "tile.h"

__extension__ typedef __int128 int128;

/* With n < 2^32 and |x| <= 2^31, |Sx| < 2^63 and n * Sxx < 2^126. */
struct integer_sums {
    int128 squares;
    int64_t sum;
    int32_t min, max;
};

struct float_sums {
    double sum, squares; /* of sample - centre */
    double min, max;
};

union column_sums {
    struct integer_sums integer;
    struct float_sums real;
};

enum column_state {
    COLUMN_VARIES,
    COLUMN_CONSTANT,
    COLUMN_NONFINITE, /* holds NaN or an infinity, or has squares that float64 cannot */
};

/* The mean is centre + shift + residual / n; class sums are relative to the centre. */
struct column_summary {
    enum column_state state;
    double centre, shift, residual;
    double spread; /* n * Sxx - Sx^2 */
    double min, max;
};

union column_sums column_sums_empty(enum lane_type type);
void column_sums_merge(union column_sums *into, const union column_sums *from, enum lane_type type);
struct column_summary column_summarise(const union column_sums *sums, enum lane_type type,
                                       double centre, uint64_t traces);
