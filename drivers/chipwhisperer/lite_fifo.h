/* The Lite's samples as its FIFO gives them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Enough for this many samples, and those from just before the trigger. */
size_t lite_fifo_bytes(size_t samples);
/* The samples from the trigger on. False if the framing or the trigger's mark is missing, or
 * there are too few. */
bool lite_fifo_unpack(const uint8_t *bytes, size_t size, int16_t *samples, size_t count);
