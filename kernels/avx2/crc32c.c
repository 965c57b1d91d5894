/* The crc32 instruction takes three cycles but can start every cycle, so three neighbouring spans
 * are summed at once and then joined. */
#include <immintrin.h>
#include <string.h>

#include "variants.h"

#define SPAN ((size_t)1024)

/* x^(8 * SPAN - 33): the carry-less product and the crc32 that reduces it add the other 33. */
static uint32_t span_factor;

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The state after SPAN more bytes of zeros. */
static uint64_t skip_span(uint64_t state)
{
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)state),
                                           _mm_cvtsi64_si128(span_factor), 0);
    return _mm_crc32_u64(0, (uint64_t)_mm_cvtsi128_si64(product));
}

static uint32_t crc32c(uint32_t crc, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint64_t state = ~crc;
    for (; size >= 3 * SPAN; size -= 3 * SPAN, bytes += 3 * SPAN) {
        uint64_t second = 0;
        uint64_t third = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < SPAN; i += 8) {
            state = _mm_crc32_u64(state, word_at(bytes + i));
            second = _mm_crc32_u64(second, word_at(bytes + SPAN + i));
            third = _mm_crc32_u64(third, word_at(bytes + 2 * SPAN + i));
        }
        state = skip_span(skip_span(state) ^ second) ^ third;
    }
    for (; size >= 8; size -= 8, bytes += 8)
        state = _mm_crc32_u64(state, word_at(bytes));
    for (; size > 0; size--)
        state = _mm_crc32_u8((uint32_t)state, *bytes++);
    return ~(uint32_t)state;
}

void install_avx2_crc32c(struct kernels *kernels)
{
    span_factor = 0x80000000U; /* the polynomial 1 */
    for (size_t power = 0; power < 8 * SPAN - 33; power++)
        span_factor = crc32c_times_x(span_factor);
    kernels->crc32c = crc32c;
}
