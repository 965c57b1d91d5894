/* float64 values as their bits, with the few operations that sums need. A device without fp64 does
 * them in integers, rounding as IEEE 754 does, and so gets the very same sums. */
typedef ulong real;

#define REAL_SIGN 0x8000000000000000UL
#define REAL_INFINITY 0x7ff0000000000000UL
#define REAL_NAN 0x7ff8000000000000UL

#if HAS_FP64

INLINE real real_of_float(uint bits)
{
    return as_ulong((double)as_float(bits));
}

INLINE real real_add(real a, real b)
{
    return as_ulong(as_double(a) + as_double(b));
}

INLINE real real_multiply(real a, real b)
{
    return as_ulong(as_double(a) * as_double(b));
}

INLINE bool real_less(real a, real b)
{
    return as_double(a) < as_double(b);
}

#else

INLINE int exponent_field(real a)
{
    return (int)(a >> 52) & 0x7ff;
}

/* |a| = significand_of(a) * 2^(exponent_of(a) - 1023 - 62), which leaves ten bits to round by. */
INLINE int exponent_of(real a)
{
    return exponent_field(a) ? exponent_field(a) : 1;
}

INLINE ulong significand_of(real a)
{
    return a << 12 >> 2 | (ulong)(exponent_field(a) != 0) << 62;
}

/* The lowest bit remembers whether anything was lost. */
INLINE ulong shift_down(ulong value, int bits)
{
    return bits > 63 ? value != 0 : value >> bits | ((value & ((1UL << bits) - 1)) != 0);
}

/* To the nearest, and ties to even. The leading bit adds one to the exponent field, so a carry out
 * of the rounding needs no care, even into infinity. */
INLINE real round_to_real(ulong sign, int exponent, ulong significand)
{
    if (significand == 0)
        return sign;
    const int shift = (int)clz(significand) - 1;
    significand = shift < 0 ? shift_down(significand, 1) : significand << shift;
    exponent -= shift;
    if (exponent > 2046)
        return sign | REAL_INFINITY;
    if (exponent < 1) {
        significand = shift_down(significand, 1 - exponent);
        exponent = 1;
    }
    const ulong rounded = (significand + 0x1ff + (significand >> 10 & 1)) >> 10;
    return sign | (((ulong)(exponent - 1) << 52) + rounded);
}

INLINE real real_of_float(uint bits)
{
    const ulong sign = (ulong)(bits >> 31) << 63;
    const int field = (int)(bits >> 23) & 0xff;
    const ulong fraction = bits & 0x7fffff;
    if (field == 0)
        return round_to_real(sign, 1 - 127 + 1023, fraction << 39);
    return sign | (ulong)(field == 0xff ? 0x7ff : field - 127 + 1023) << 52 | fraction << 29;
}

INLINE real real_add(real a, real b)
{
    const bool ordered = (a & ~REAL_SIGN) >= (b & ~REAL_SIGN);
    const real large = ordered ? a : b;
    const real small = ordered ? b : a;
    if (a == (b ^ REAL_SIGN))
        return exponent_field(a) == 0x7ff ? REAL_NAN : 0;
    if (exponent_field(large) == 0x7ff)
        return large;
    const ulong part = shift_down(significand_of(small), exponent_of(large) - exponent_of(small));
    return round_to_real(large & REAL_SIGN, exponent_of(large),
                         significand_of(large) + ((a ^ b) & REAL_SIGN ? -part : part));
}

INLINE real real_multiply(real a, real b)
{
    const ulong sign = (a ^ b) & REAL_SIGN;
    const ulong size_a = a & ~REAL_SIGN;
    const ulong size_b = b & ~REAL_SIGN;
    if (size_a > REAL_INFINITY || size_b > REAL_INFINITY)
        return REAL_NAN;
    if (size_a == REAL_INFINITY || size_b == REAL_INFINITY)
        return size_a && size_b ? sign | REAL_INFINITY : REAL_NAN;
    if (!size_a || !size_b)
        return sign;
    /* Both to the top of their words, since either may be subnormal. */
    const int up_a = (int)clz(significand_of(a));
    const int up_b = (int)clz(significand_of(b));
    const ulong x = significand_of(a) << up_a;
    const ulong y = significand_of(b) << up_b;
    return round_to_real(sign, exponent_of(a) + exponent_of(b) - 1021 - up_a - up_b,
                         mul_hi(x, y) | (x * y != 0));
}

INLINE long rank_of(real a)
{
    return a & REAL_SIGN ? -(long)(a & ~REAL_SIGN) : (long)a;
}

INLINE bool real_less(real a, real b)
{
    const bool numbers = (a & ~REAL_SIGN) <= REAL_INFINITY && (b & ~REAL_SIGN) <= REAL_INFINITY;
    return numbers && rank_of(a) < rank_of(b);
}

#endif
