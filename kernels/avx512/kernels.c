#include "avx512/vector.h"

#include "simd/install.h"

void install_avx512_kernels(struct kernels *kernels)
{
    kernels->isa = ISA_AVX512;
    install_vector_kernels(kernels);
}
