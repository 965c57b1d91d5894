#pragma once

#include "base/text.h"

/* Seconds on a clock that never jumps, from an arbitrary start. */
double clock_seconds(void);
/* The time of day, as "2026-01-31T12:00:00Z". */
struct short_text clock_timestamp(void);
struct short_text clock_timestamp_of(uint64_t seconds_since_1970);
/* Adds the time since `start` to that member of result["stages"]. */
void clock_note_stage(json_t *result, const char *stage, double start);
