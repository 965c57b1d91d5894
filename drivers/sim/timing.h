/* When things happen in a simulated trace that jitter has not shifted. */
#pragma once

#include "capture.h"

/* Byte b leaks at sample first + b * stride, and its mask share_gap samples later. */
struct leak_places {
    uint64_t first, stride;
};

/* Refuses a trace too short to hold every leak, under every shift, at a sample of its own. */
bool timing_check(const struct capture_config *config, struct error *error);
struct leak_places timing_place_leaks(const struct capture_config *config);

/* The part of the power that depends on no data, from -120 to 120, for the samples from -jitter up
 * to samples + jitter. Returns memory to free(). */
int8_t *timing_draw_waveform(const struct capture_config *config, struct error *error);
