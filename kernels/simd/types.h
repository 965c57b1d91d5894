/* Vectors of VECTOR_BYTES, which the including file defines. C's operators work on them. */
#pragma once

#include <immintrin.h>

#include "variants.h"

#define VECTOR __attribute__((vector_size(VECTOR_BYTES), may_alias))
typedef uint16_t vector_u16 VECTOR;
typedef uint32_t vector_u32 VECTOR;
typedef uint64_t vector_u64 VECTOR;
typedef double vector_f64 VECTOR;

#define LANES_16 (VECTOR_BYTES / sizeof(uint16_t))
#define LANES_32 (VECTOR_BYTES / sizeof(uint32_t))
#define LANES_64 (VECTOR_BYTES / sizeof(uint64_t))
#define ROW_VECTORS ((size_t)TILE_ROW_BYTES / VECTOR_BYTES)

/* Arrays of vectors stay in registers only if every loop over them is unrolled. */
#define UNROLLED _Pragma("GCC unroll 16")
