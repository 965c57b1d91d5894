#include "analyses/normal.h"

#include <math.h>

double normal_threshold(double chance)
{
    double low = 0;
    double high = 40;
    while (high - low > 1e-9) {
        double middle = (low + high) / 2;
        *(erfc(middle / sqrt(2)) > chance ? &low : &high) = middle;
    }
    return high;
}
