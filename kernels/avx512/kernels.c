#include "avx512/vector.h"

#include "avx512/split_sums.h"
#include "simd/install.h"

void install_avx512_kernels(struct kernels *kernels)
{
    kernels->isa = ISA_AVX512;
    install_vector_kernels(kernels);
    kernels->split_sums_i16 = split_sums_i16;
}
