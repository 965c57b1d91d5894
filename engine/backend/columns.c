#include "backend/columns.h"

#include <float.h>
#include <math.h>

union column_sums column_sums_empty(enum lane_type type)
{
    if (lane_is_float(type))
        return (union column_sums){.real = {.min = INFINITY, .max = -INFINITY}};
    return (union column_sums){.integer = {.min = INT32_MAX, .max = INT32_MIN}};
}

void column_sums_merge(union column_sums *into, const union column_sums *from, enum lane_type type)
{
    if (lane_is_float(type)) {
        struct float_sums *sums = &into->real;
        sums->sum += from->real.sum;
        sums->squares += from->real.squares;
        sums->min = from->real.min < sums->min ? from->real.min : sums->min;
        sums->max = from->real.max > sums->max ? from->real.max : sums->max;
    } else {
        struct integer_sums *sums = &into->integer;
        sums->sum += from->integer.sum;
        sums->squares += from->integer.squares;
        sums->min = from->integer.min < sums->min ? from->integer.min : sums->min;
        sums->max = from->integer.max > sums->max ? from->integer.max : sums->max;
    }
}

/* The shift is whole, so nothing is rounded until the large terms have cancelled. */
static struct column_summary summarise_integers(const struct integer_sums *sums, int64_t n)
{
    int64_t shift = sums->sum / n;
    return (struct column_summary){
        .state = sums->min == sums->max ? COLUMN_CONSTANT : COLUMN_VARIES,
        .shift = (double)shift,
        .residual = (double)(sums->sum - n * shift),
        .spread = (double)(n * sums->squares - (int128)sums->sum * sums->sum),
        .min = sums->min,
        .max = sums->max,
    };
}

static struct column_summary summarise_floats(const struct float_sums *sums, double centre,
                                              double n)
{
    struct column_summary summary = {
        .centre = centre,
        .shift = sums->sum / n,
        .spread = n * sums->squares - sums->sum * sums->sum,
        .min = sums->min,
        .max = sums->max,
    };
    summary.residual = sums->sum - n * summary.shift;
    bool constant = sums->min == sums->max;
    bool underflowed = sums->squares < n * DBL_MIN || summary.spread <= 0;
    if (!isfinite(summary.spread) || (underflowed && !constant))
        summary.state = COLUMN_NONFINITE;
    else
        summary.state = constant ? COLUMN_CONSTANT : COLUMN_VARIES;
    return summary;
}

struct column_summary column_summarise(const union column_sums *sums, enum lane_type type,
                                       double centre, uint64_t traces)
{
    return lane_is_float(type) ? summarise_floats(&sums->real, centre, (double)traces)
                               : summarise_integers(&sums->integer, (int64_t)traces);
}
