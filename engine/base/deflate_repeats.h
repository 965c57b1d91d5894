/* A deflate encoder for noisy floats that take few different values, as an ADC's do. The best that
 * deflate can do with such a value is to point to its last occurrence, and doing only that is
 * several times faster than searching at every byte. */
#pragma once

#include "base/memory.h"

/* The working memory for `size` bytes of values. */
size_t deflate_repeats_bytes(size_t size);

/* Writes a DEFLATE_PART of at most `size` bytes, and returns its size. Returns 0 for values that a
 * general encoder would pack better. They are aligned, and have 4 or 8 bytes each. */
size_t deflate_repeats(const void *values, size_t size, size_t value_size, void *packed,
                       void *memory);
