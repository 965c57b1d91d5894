#include "avx2/vector.h"

#include "simd/install.h"

void install_avx2_kernels(struct kernels *kernels)
{
    kernels->isa = ISA_AVX2;
    install_avx2_crc32c(kernels);
    install_vector_kernels(kernels);
}
