/* Numbers as people write them in a job. Each parser takes the whole text or fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

/* 100000, 100_000, 1e5, 2.5e3 or 0x10, exactly. What exceeds 64 bits gives UINT64_MAX. */
bool parse_count(const char *text, uint64_t *count);
/* A finite decimal number. */
bool parse_real(const char *text, double *real);
/* 512M, 1.5G, 4 GiB or plain bytes; every unit is a power of 1024. Saturates like parse_count. */
bool parse_size(const char *text, uint64_t *bytes);

/* The shortest texts that parse back to the same values. */
struct short_text write_real(double real);
struct short_text write_size(uint64_t bytes);
