/* The mean power spectrum of the first traces that an analysis uses, by Welch's method. */
#pragma once

#include "analyses/analysis.h"

#define FEWEST_SPECTRUM_SAMPLES 8

/* Adds "spectrum" to the result, and the arrays `frequency` and `power`. */
bool spectrum_conclude(const struct analysis *analysis, json_t *result, struct npz_writer *npz,
                       struct error *error);
