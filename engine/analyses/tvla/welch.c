/* With the central moments m2, m3... of a group, each order compares a mean and has a variance:
 *
 *     1: the mean, and m2 * n / (n - 1)
 *     2: m2, and m4 - m2^2                         the centred squares
 *     3: m3 / m2^1.5, and (m6 - m3^2) / m2^3       the standardised cubes */
#include "analyses/tvla/welch.h"

#include <math.h>

#define ROUNDING 1e-12 /* what cancels to less than this share is nothing */

struct estimate {
    double mean; /* at order 1, less the origin */
    double squared_error;
};

static double difference_of(double a, double b)
{
    return fabs(a - b) <= ROUNDING * fabs(a) ? 0 : a - b;
}

static struct estimate estimate_of(struct power_sums sums, unsigned order)
{
    const double n = sums.of[0];
    const double mean = sums.of[1] / n;
    if (order == 1)
        return (struct estimate){mean, fmax(sums.of[2] - mean * sums.of[1], 0) / (n - 1) / n};
    power_sums_shift(&sums, mean);
    const double m2 = sums.of[2] / n;
    if (order == 2)
        return (struct estimate){m2, fmax(difference_of(sums.of[4] / n, m2 * m2), 0) / n};
    if (m2 <= 0)
        return (struct estimate){0, 0};
    const double skew = sums.of[3] / n / m2 / sqrt(m2);
    return (struct estimate){skew, fmax(sums.of[6] / n / m2 / m2 / m2 - skew * skew, 0) / n};
}

double welch_t(const struct power_sums *first, const struct power_sums *second, unsigned order)
{
    if (!isfinite(first->of[2 * order] + second->of[2 * order]))
        return NAN;
    if (first->of[0] < 2 || second->of[0] < 2)
        return 0;
    const struct estimate a = estimate_of(*first, order);
    const struct estimate b = estimate_of(*second, order);
    const double gap = order == 1 ? (first->origin - second->origin) + (a.mean - b.mean)
                                  : difference_of(a.mean, b.mean);
    return gap == 0
               ? 0
               : fmax(-LARGEST_T, fmin(gap / sqrt(a.squared_error + b.squared_error), LARGEST_T));
}
