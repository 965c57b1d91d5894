/* Answers to queries, worked out by the CPU's kernels from any back end's sums. */
#pragma once

#include "backend/backend.h"

bool host_find_peaks(struct sums *sums, const struct class_query *queries, size_t count,
                     struct error *error);
bool host_trace_guesses(struct sums *sums, const struct class_query *queries, size_t count,
                        struct error *error);

/* For the strip that holds `samples`, with its other lanes shut out. False if none can have an r.
 */
bool fill_lane_terms(const struct sums *sums, struct range samples, struct lane_terms *terms);
