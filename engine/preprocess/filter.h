/* [filter]: band, absolute value, moving average and decimation, in that order. */
#pragma once

#include "preprocess/config.h"

/* Makes the input's traces filtered float64 values, and narrows *valid, which is in columns, to
 * those that no edge of the trace disturbs. Gives the length of the band's kernel, or 0. */
bool filter_insert(struct input *input, const struct filter_config *config, struct range *valid,
                   uint64_t *taps, struct error *error);
bool filter_changes_samples(const struct filter_config *config);
