#include "traces/export/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define UNSEEN UINT32_MAX /* a NaN */
#define FEWEST_LEVELS 16  /* fewer values fit some grid by chance */
#define SEARCH_STEPS 100

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The smallest gap, made more exact with every value that lies further from the first. */
static double estimate_step(const float *sorted, size_t count)
{
    double step = INFINITY;
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++) {
        if (sorted[i] > sorted[i - 1]) {
            step = fmin(step, (double)sorted[i] - sorted[i - 1]);
            distinct++;
        }
    }
    if (distinct < FEWEST_LEVELS)
        return 0;
    for (size_t i = 1; i < count; i++) {
        double distance = (double)sorted[i] - sorted[0];
        if (distance > 0)
            step = distance / fmax(1, round(distance / step));
    }
    return step;
}

bool levels_begin(struct levels *levels, float *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_floats);
    double step = estimate_step(values, count);
    if (step == 0)
        return false;
    double span = (double)values[count - 1] - values[0];
    levels->rough = (struct grid){step, values[0] + ceil(round(span / step) / 2) * step};
    for (size_t i = 0; i <= UINT16_MAX; i++)
        atomic_init(&levels->bits[i], UNSEEN);
    int16_t code;
    for (size_t i = 0; i < count; i++) {
        if (!levels_encode(levels, &values[i], 1, &code))
            return false;
    }
    struct grid grid;
    return levels_fit(levels, &grid);
}

bool levels_encode(struct levels *levels, const float *values, size_t count, int16_t *codes)
{
    const double origin = levels->rough.origin;
    const double codes_per_unit = 1 / levels->rough.step;
    for (size_t i = 0; i < count; i++) {
        float value = values[i] + 0.0F; /* which takes the sign off a zero */
        double place = (value - origin) * codes_per_unit + 0.5 - INT16_MIN;
        if (!(place >= 0 && place < UINT16_MAX + 1))
            return false;
        _Atomic uint32_t *level = &levels->bits[(int)place];
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        uint32_t known = atomic_load_explicit(level, memory_order_relaxed);
        if (known == UNSEEN && atomic_compare_exchange_strong(level, &known, bits))
            known = bits;
        if (known != bits)
            return false;
        codes[i] = (int16_t)((int)place + INT16_MIN);
    }
    return true;
}

/* NaN for a code that was not seen. */
static float value_of(const struct levels *levels, int code)
{
    uint32_t bits = levels->bits[code - INT16_MIN];
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

struct interval {
    double low, high;
};

/* The numbers that round to this float. */
static struct interval rounding_to(float value)
{
    return (struct interval){((double)value + nextafterf(value, -INFINITY)) / 2,
                             ((double)value + nextafterf(value, INFINITY)) / 2};
}

/* The origins that suit every level at this step. Their span is concave in the step. */
static struct interval origins_for(const struct levels *levels, double step)
{
    struct interval origins = {-INFINITY, INFINITY};
    for (int code = INT16_MIN; code <= INT16_MAX; code++) {
        if (isnan(value_of(levels, code)))
            continue;
        struct interval exact = rounding_to(value_of(levels, code));
        origins.low = fmax(origins.low, exact.low - code * step);
        origins.high = fmin(origins.high, exact.high - code * step);
    }
    return origins;
}

static struct grid fit_freely(const struct levels *levels)
{
    struct interval steps = {levels->rough.step * 0.999, levels->rough.step * 1.001};
    for (int i = 0; i < SEARCH_STEPS; i++) {
        double third = (steps.high - steps.low) / 3;
        struct interval lower = origins_for(levels, steps.low + third);
        struct interval upper = origins_for(levels, steps.high - third);
        if (lower.high - lower.low < upper.high - upper.low)
            steps.low += third;
        else
            steps.high -= third;
    }
    struct interval origins = origins_for(levels, steps.low);
    return (struct grid){steps.low, (origins.low + origins.high) / 2};
}

/* Only an exact zero rounds to zero, which ties the origin to the step. */
static struct grid fit_through_zero(const struct levels *levels, int zero)
{
    struct interval steps = {0, INFINITY};
    for (int code = INT16_MIN; code <= INT16_MAX; code++) {
        if (code == zero || isnan(value_of(levels, code)))
            continue;
        struct interval exact = rounding_to(fabsf(value_of(levels, code)));
        steps.low = fmax(steps.low, exact.low / abs(code - zero));
        steps.high = fmin(steps.high, exact.high / abs(code - zero));
    }
    double step = (steps.low + steps.high) / 2;
    return (struct grid){step, -zero * step};
}

bool levels_fit(const struct levels *levels, struct grid *grid)
{
    int zero = INT16_MIN;
    while (zero <= INT16_MAX && value_of(levels, zero) != 0)
        zero++;
    *grid = zero <= INT16_MAX ? fit_through_zero(levels, zero) : fit_freely(levels);
    for (int code = INT16_MIN; code <= INT16_MAX; code++) {
        float value = value_of(levels, code);
        if (!isnan(value) && (float)(code * grid->step + grid->origin) != value)
            return false;
    }
    return true;
}
