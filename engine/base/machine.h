/* What this process may use, given its affinity mask and its control groups. */
#pragma once

#include <jansson.h>
#include <stdint.h>

unsigned machine_cores(void);
uint64_t machine_memory(void);
/* Of level 2 or 3, or a usual size where the system does not say. */
uint64_t machine_cache_bytes(unsigned level);
/* The most that this process has had resident. */
uint64_t machine_peak_memory(void);
/* How many processes the system has killed for want of memory. */
uint64_t machine_memory_kills(void);
/* A new {"host", "cpu", "cores", "memory_bytes"}. */
json_t *machine_describe(void);
