/* Which columns of a table are the samples, and which way its traces run. */
#pragma once

#include "traces/formats/text/table.h"

/* Marks one run as the samples. `in_columns` tells whether time runs down the file; then there are
 * no other runs. */
bool choose_samples(struct table *table, const struct location *location, bool *in_columns,
                    struct warnings *warnings, struct error *error);
