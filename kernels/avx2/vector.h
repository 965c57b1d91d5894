/* The operations that C has no operator for, in AVX2. */
#pragma once

#define VECTOR_BYTES 32
#include "simd/types.h"

ALWAYS_INLINE vector_u16 min_i16(vector_u16 a, vector_u16 b)
{
    return (vector_u16)_mm256_min_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vector_u16 max_i16(vector_u16 a, vector_u16 b)
{
    return (vector_u16)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vector_u32 min_i32(vector_u32 a, vector_u32 b)
{
    return (vector_u32)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vector_u32 max_i32(vector_u32 a, vector_u32 b)
{
    return (vector_u32)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

/* These two give b where a is NaN. */
ALWAYS_INLINE vector_f64 min_f64(vector_f64 a, vector_f64 b)
{
    return _mm256_min_pd(a, b);
}

ALWAYS_INLINE vector_f64 max_f64(vector_f64 a, vector_f64 b)
{
    return _mm256_max_pd(a, b);
}

/* Of the signed lower 32 bits of each lane. */
ALWAYS_INLINE vector_u64 square_i32(vector_u64 a)
{
    return (vector_u64)_mm256_mul_epi32((__m256i)a, (__m256i)a);
}

/* Pairs up the lower (half 0) or upper four lanes of every eight. */
ALWAYS_INLINE vector_u16 interleave(vector_u16 a, vector_u16 b, size_t half)
{
    return (vector_u16)(half ? _mm256_unpackhi_epi16((__m256i)a, (__m256i)b)
                             : _mm256_unpacklo_epi16((__m256i)a, (__m256i)b));
}

/* a[2i] * b[2i] + a[2i + 1] * b[2i + 1], signed. */
ALWAYS_INLINE vector_u32 multiply_pairs(vector_u16 a, vector_u16 b)
{
    return (vector_u32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vector_u32 widen_u16(vector_u16 a, size_t half)
{
    return (vector_u32)_mm256_cvtepu16_epi32(half ? _mm256_extracti128_si256((__m256i)a, 1)
                                                  : _mm256_castsi256_si128((__m256i)a));
}

ALWAYS_INLINE vector_u32 load_i16_as_i32(const int16_t *from)
{
    return (vector_u32)_mm256_cvtepi16_epi32(*(const __m128i *)from);
}

ALWAYS_INLINE vector_u64 load_i32_as_i64(const int32_t *from)
{
    return (vector_u64)_mm256_cvtepi32_epi64(*(const __m128i *)from);
}

ALWAYS_INLINE vector_f64 floor_f64(vector_f64 a)
{
    return _mm256_floor_pd(a);
}

ALWAYS_INLINE vector_f64 load_i16_as_f64(const int16_t *from)
{
    return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadl_epi64((const __m128i *)from)));
}

ALWAYS_INLINE vector_f64 load_i32_as_f64(const int32_t *from)
{
    return _mm256_cvtepi32_pd(*(const __m128i *)from);
}

ALWAYS_INLINE vector_f64 load_f32_as_f64(const float *from)
{
    return _mm256_cvtps_pd(_mm_load_ps(from));
}

ALWAYS_INLINE vector_f64 load_f64(const double *from)
{
    return _mm256_loadu_pd(from);
}

/* False in a lane that holds a NaN. */
ALWAYS_INLINE bool any_at_least(vector_f64 a, double bound)
{
    return _mm256_movemask_pd(_mm256_cmp_pd(a, _mm256_set1_pd(bound), _CMP_GE_OQ)) != 0;
}
