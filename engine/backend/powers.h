/* From a strip's sums to each sample's sums of powers about a point near its mean. */
#pragma once

#include "backend/backend.h"

#define HIGHEST_POWER 6

/* of[k] is the sum of (sample - origin)^k, in lane units; of[0] counts the traces. */
struct power_sums {
    double origin;
    double of[HIGHEST_POWER + 1];
};

/* For each lane of a closed panel's strip. Without a power table, only up to squares. `room` holds
 * one table of 64-bit cells. Any thread may ask. */
bool power_sums_read(struct sums *sums, size_t strip, uint64_t traces, void *room,
                     struct power_sums lanes[MAX_LANES], struct error *error);

/* The same sums about origin + `offset`, which it leaves the caller to note. */
void power_sums_shift(struct power_sums *sums, double offset);
void power_sums_add(struct power_sums *into, struct power_sums from);
