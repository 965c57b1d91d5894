/* Welch's t between two groups, for one sample. */
#pragma once

#include "backend/powers.h"

/* For groups that differ and have no spread at all, as without noise. */
#define LARGEST_T 1e6

/* Group 0 minus group 1. NaN if the sums are not finite, and 0 with under two traces in either. */
double welch_t(const struct power_sums *first, const struct power_sums *second, unsigned order);
