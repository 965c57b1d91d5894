/* The kernels' float64 in integer arithmetic, compiled as C, against the processor's own. */
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <sys/types.h> /* for uint and ulong */

#include "support/unit.h"

#define HAS_FP64 0
#define INLINE static inline
#define clz __builtin_clzl
#define mul_hi(a, b) (ulong)(__extension__(unsigned __int128)(a) * (b) >> 64)
#include "opencl/real.cl"

static double value_of(real bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void assert_same(real found, double known)
{
    real bits;
    memcpy(&bits, &known, sizeof bits);
    if (isnan(known))
        assert_true(isnan(value_of(found)));
    else
        assert_int_equal(found, bits);
}

/* Fractions with long runs of equal bits, and exponents where something changes or near `other`'s.
 */
static real draw(uint64_t *state, real other)
{
    static const uint64_t edges[] = {0, 1, 2, 485, 511, 512, 1023, 1534, 1535, 2045, 2046, 2047};
    const uint64_t choice = next_random(state);
    uint64_t fraction = next_random(state) >> 12;
    fraction = fraction >> (choice >> 8) % 53 << (choice >> 16) % 53;
    fraction = (choice & 1 ? ~fraction : fraction) << 12 >> 12;
    const uint64_t near = (other >> 52) + (choice >> 24) % 129 - 64;
    const uint64_t exponent = choice & 2   ? edges[(choice >> 24) % 12]
                              : choice & 4 ? near
                                           : choice >> 40;
    return (choice & REAL_SIGN) | (exponent & 0x7ff) << 52 | fraction;
}

static void test_every_operation_rounds_as_the_hardware_does(void **unused)
{
    (void)unused;
    uint64_t state = 1;
    real a = 0;
    for (int i = 0; i < 1000000; i++) {
        const real b = i % 64 ? draw(&state, a) : a ^ REAL_SIGN;
        assert_same(real_add(a, b), value_of(a) + value_of(b));
        assert_same(real_multiply(b, b), value_of(b) * value_of(b));
        assert_same(real_multiply(a, b), value_of(a) * value_of(b));
        assert_int_equal(real_less(a, b), value_of(a) < value_of(b));
        const uint narrow_bits = (uint)(b >> 32);
        float narrow;
        memcpy(&narrow, &narrow_bits, sizeof narrow);
        assert_same(real_of_float(narrow_bits), narrow);
        a = b;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_operation_rounds_as_the_hardware_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
