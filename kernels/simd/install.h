/* The vector kernels, written once for any width. Include an instruction set's vector.h first. */
#pragma once

#include "plain/pack.h"
#include "plain/sliding.h"
#include "plain/weigh.h"
#include "simd/class_sums.h"
#include "simd/correlation.h"
#include "simd/moments.h"
#include "simd/powers.h"

static void install_vector_kernels(struct kernels *kernels)
{
    install_packers(kernels);
    install_sliding(kernels);
    kernels->moments_i16 = moments_i16;
    kernels->moments_i32 = moments_i32;
    kernels->moments_f32 = moments_f32;
    kernels->moments_f64 = moments_f64;
    kernels->class_sums_i16 = class_sums_i16;
    kernels->class_sums_i32 = class_sums_i32;
    kernels->class_sums_f32 = class_sums_f32;
    kernels->class_sums_f64 = class_sums_f64;
    kernels->powers_i16 = powers_i16;
    kernels->powers_f32 = powers_f32;
    kernels->powers_f64 = powers_f64;
    kernels->find_peaks = find_peaks;
    kernels->weigh_classes = weigh_classes;
}
