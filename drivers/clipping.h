#pragma once

#include "driver.h"

/* Whether any of the samples is at or beyond the format's lowest or highest code. */
bool is_clipped(const struct capture_format *format, const void *samples, size_t count);
