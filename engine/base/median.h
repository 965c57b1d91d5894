#pragma once

#include <stddef.h>

/* Sorts the values. Of none, it is 0. */
double median_of(double *values, size_t count);
