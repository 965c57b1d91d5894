#include "sim/gaussian.h"

/* The first cells lie beyond 3.3 standard deviations, where one value per cell would be coarse and
 * would end the tails at 4.3. A deviate that falls in one is drawn again within it. */
#define TAIL_CELLS 64

__extension__ typedef unsigned __int128 uint128;

/* Of two fractions in units of 2^-64. */
static uint64_t multiply(uint64_t a, uint64_t b)
{
    return (uint64_t)((uint128)a * b >> 64);
}

/* With q = exp(-1 / (2 GAUSSIAN_ONE^2)), magnitude i weighs q^(i^2), which is the weight before it
 * times q^(2i - 1). Zero weighs half, as it has no negative twin. */
static void sum_tails(uint64_t beyond[GAUSSIAN_STEPS])
{
    const uint64_t exponent = (UINT64_C(1) << 63) / GAUSSIAN_ONE / GAUSSIAN_ONE;
    const uint64_t q = 0 - exponent + multiply(exponent, exponent) / 2; /* the rest is < 2^-64 */
    uint64_t weight = UINT64_MAX;
    uint64_t ratio = q;
    uint128 total = weight / 2;
    for (size_t i = 0; i + 1 < GAUSSIAN_STEPS; i++) {
        weight = multiply(weight, ratio);
        ratio = multiply(ratio, multiply(q, q));
        beyond[i] = weight;
        total += weight;
    }
    const uint64_t normaliser = (uint64_t)(~(uint128)0 / total);
    beyond[GAUSSIAN_STEPS - 1] = 0;
    for (size_t i = GAUSSIAN_STEPS - 1; i-- > 0;)
        beyond[i] = beyond[i + 1] + multiply(beyond[i], normaliser);
}

/* A cell's lowest bit is its sign, and the others rank it from the outside in. `within` says where
 * in the cell, in units of 2^-64. */
static int16_t invert(const struct gaussian *gaussian, unsigned cell, uint64_t within)
{
    uint64_t chance = (uint64_t)(cell >> 1) << 49 | within >> 15;
    int magnitude = 0;
    for (int step = GAUSSIAN_STEPS / 2; step > 0; step /= 2)
        magnitude += gaussian->beyond[magnitude + step - 1] > chance ? step : 0;
    return (int16_t)(cell & 1 ? -magnitude : magnitude);
}

void gaussian_prepare(struct gaussian *gaussian)
{
    sum_tails(gaussian->beyond);
    for (unsigned cell = 0; cell < GAUSSIAN_CELLS; cell++)
        gaussian->cells[cell] = invert(gaussian, cell, UINT64_C(1) << 63);
}

void gaussian_fill(const struct gaussian *gaussian, struct random_stream *stream, int16_t *deviates,
                   size_t count)
{
    struct random_stream own = *stream; /* stays in a register */
    for (size_t i = 0; i < count; i += 4) {
        uint64_t bits = random_next(&own);
#pragma GCC unroll 4
        for (size_t part = 0; part < 4; part++) {
            uint16_t cell = (uint16_t)(bits >> 16 * part);
            if (__builtin_expect(cell < TAIL_CELLS, 0))
                deviates[i + part] = invert(gaussian, cell, random_next(&own));
            else
                deviates[i + part] = gaussian->cells[cell];
        }
    }
    *stream = own;
}
