/* Each variant fills its slots in the table. Not for use outside kernels/. */
#pragma once

#include "kernels.h"

void install_scalar_kernels(struct kernels *kernels);
void install_scalar_aes(struct kernels *kernels);
void install_scalar_crc32c(struct kernels *kernels);
void install_scalar_correlation(struct kernels *kernels);
void install_scalar_powers(struct kernels *kernels);
void install_avx2_kernels(struct kernels *kernels);
void install_avx2_aes(struct kernels *kernels);
void install_avx2_crc32c(struct kernels *kernels);
void install_avx512_kernels(struct kernels *kernels);

/* One bit's step of the CRC, on bit-reversed polynomials modulo Castagnoli's. */
static inline uint32_t crc32c_times_x(uint32_t polynomial)
{
    return polynomial >> 1 ^ (polynomial & 1 ? 0x82f63b78U : 0);
}

#define ALWAYS_INLINE static inline __attribute__((always_inline))
