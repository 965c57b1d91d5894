/* The table of CPU kernels: complete in scalar C, then overwritten per instruction set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum isa {
    ISA_SCALAR,
    ISA_AVX2,
    ISA_AVX512,
    ISA_COUNT,
};

struct kernels {
    enum isa isa;
    /* Continues a CRC32C (Castagnoli); start with 0. */
    uint32_t (*crc32c)(uint32_t crc, const void *data, size_t size);
};

const char *isa_name(enum isa isa); /* "scalar", "avx2", "avx512" */
/* Why this build or this processor cannot run the instruction set, or NULL if it can. */
const char *isa_obstacle(enum isa isa);

/* NULL if there is an obstacle. */
const struct kernels *kernels_for(enum isa isa);
const struct kernels *kernels_best(void);
