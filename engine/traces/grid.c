#include "traces/grid.h"

#include <limits.h>
#include <math.h>

struct grid_survey grid_survey_begin(void)
{
    return (struct grid_survey){INT_MAX, INFINITY, -INFINITY, true};
}

/* The largest k for which the value is a multiple of 2^k. It is finite and not zero. */
static int lowest_bit(double value)
{
    int exponent;
    uint64_t mantissa = (uint64_t)ldexp(fabs(frexp(value, &exponent)), 53);
    return exponent - 53 + __builtin_ctzll(mantissa);
}

void grid_survey_add(struct grid_survey *survey, const void *values, enum value_type type,
                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double value = value_at(values, type, i);
        survey->all_finite &= isfinite(value) != 0;
        if (!survey->all_finite)
            return;
        if (value != 0 && lowest_bit(value) < survey->finest_bit)
            survey->finest_bit = lowest_bit(value);
        survey->min = fmin(survey->min, value);
        survey->max = fmax(survey->max, value);
    }
}

bool grid_find(const struct grid_survey *survey, enum value_type type, struct grid *grid)
{
    /* The bound keeps float32 clear of overflow and denormals. */
    if (!survey->all_finite || survey->finest_bit < -100 || survey->finest_bit > 100)
        return false;
    double step = ldexp(1, survey->finest_bit);
    double middle = ceil((survey->min / step + survey->max / step) / 2);
    *grid = (struct grid){step, middle * step};
    double largest_exact = type == VALUE_F32 ? 0x1p24 : 0x1p53;
    return (survey->max - survey->min) / step <= UINT16_MAX &&
           fabs(middle) + 0x1p15 <= largest_exact;
}
