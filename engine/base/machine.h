/* What this process may use, given its affinity mask and its control groups. */
#pragma once

#include <stdint.h>

unsigned machine_cores(void);
uint64_t machine_memory(void);
