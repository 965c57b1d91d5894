#include "traces/formats/text/cell_values.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/text/cells.h"

#define FEWEST_DIGITS_OF_HEX 24
#define EXACT_INTEGERS ((uint64_t)1 << 53)

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool parse_word(const char *word, struct number *number)
{
    static const struct {
        const char *word, *plain;
    } words[] = {{"inf", "inf"}, {"infinity", "inf"}, {"\xe2\x88\x9e", "inf"},
                 {"nan", "nan"}, {"true", "1"},       {"false", "0"}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(word, words[i].word) != 0)
            continue;
        stpcpy(number->plain + number->negative, words[i].plain);
        number->real = strtod(number->plain, NULL);
        number->is_whole = isfinite(number->real);
        number->magnitude = number->real == 1;
        return !(number->is_whole && number->negative);
    }
    return false;
}

struct digits {
    const char *from;
    char *to;
    uint64_t value;
    bool overflowed;
};

static inline size_t copy_digits(struct digits *digits)
{
    size_t count = 0;
    for (; is_digit(*digits->from); count++) {
        digits->overflowed |= __builtin_mul_overflow(digits->value, 10, &digits->value);
        digits->overflowed |=
            __builtin_add_overflow(digits->value, (uint64_t)(*digits->from - '0'), &digits->value);
        *digits->to++ = *digits->from++;
    }
    return count;
}

/* One operation on two exact values is rounded correctly, and far faster than strtod. */
static double to_real(const struct number *number, struct digits digits, long exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits.overflowed || digits.value > EXACT_INTEGERS ||
        labs(exponent) >= (long)COUNT_OF(powers))
        return strtod(number->plain, NULL);
    double real = exponent < 0 ? (double)digits.value / powers[-exponent]
                               : (double)digits.value * powers[exponent];
    return number->negative ? -real : real;
}

static bool copy_exponent(struct digits *digits, long *exponent)
{
    struct digits own = {digits->from + 1, digits->to, 0, false};
    *own.to++ = 'e';
    bool negative = *own.from == '-';
    if (negative || *own.from == '+')
        *own.to++ = *own.from++;
    size_t count = copy_digits(&own);
    digits->from = own.from;
    digits->to = own.to;
    if (count == 0 || count > 3)
        return false;
    *exponent += negative ? -(long)own.value : (long)own.value;
    return true;
}

bool parse_number(const char *cell, char decimal, struct number *number)
{
    bool typeset_minus = cell[0] == '\xe2' && strncmp(cell, "\xe2\x88\x92", 3) == 0;
    number->negative = cell[0] == '-' || typeset_minus;
    number->plain[0] = '-';
    const char *start = cell + (typeset_minus ? 3 : number->negative || cell[0] == '+');
    if (!is_digit(*start) && *start != decimal)
        return parse_word(start, number);
    if (strlen(cell) > MAX_NUMBER_BYTES)
        return false;

    struct digits digits = {start, number->plain + number->negative, 0, false};
    size_t count = copy_digits(&digits);
    char separator = decimal == '.' ? ',' : '.';
    for (bool may_group = count <= 3 && *start != '0'; may_group && *digits.from == separator;) {
        digits.from++;
        if (copy_digits(&digits) != 3)
            return false;
    }
    bool only_digits = !*digits.from;
    long exponent = 0;
    if (*digits.from == decimal) {
        digits.from++;
        *digits.to++ = '.';
        exponent = -(long)copy_digits(&digits);
    }
    if ((!count && !exponent) || (only_digits && count >= FEWEST_DIGITS_OF_HEX) ||
        ((*digits.from | 0x20) == 'e' && !copy_exponent(&digits, &exponent)) || *digits.from)
        return false;
    *digits.to = '\0';
    number->magnitude = digits.value;
    number->is_whole = only_digits && !digits.overflowed && (digits.value || !number->negative);
    number->real = to_real(number, digits, exponent);
    return isfinite(number->real);
}

bool is_any_number(const char *cell)
{
    struct number number;
    return parse_number(cell, '.', &number) || parse_number(cell, ',', &number);
}

bool store_number(const struct number *number, enum value_type type, void *values, size_t index)
{
    if (type == VALUE_F32) {
        /* From the text, since rounding twice can miss the nearest. */
        float single = strtof(number->plain, NULL);
        ((float *)values)[index] = single;
        return isfinite(single) || !isfinite(number->real);
    }
    if (value_size(type) == 8 && !value_is_float(type) && number->is_whole) {
        ((uint64_t *)values)[index] = number->negative ? 0 - number->magnitude : number->magnitude;
        return type == VALUE_U64 ? !number->negative
                                 : number->magnitude - number->negative <= INT64_MAX;
    }
    return value_put(values, type, index, number->real);
}

size_t parse_hex(const char *cell, uint8_t *bytes, size_t capacity)
{
    char plain[MAX_CELL_BYTES + 4];
    char *end = plain;
    cell += strncmp(cell, "=\"", 2) == 0 || strncmp(cell, "b'", 2) == 0 ? 2 : cell[0] == '\'';
    for (const char *at = cell; *at; at++) {
        bool is_dash = *at == '-' && at - cell >= 2 && (at - cell) % 3 == 2 && strlen(at) >= 3;
        if (at[0] == '\\' && at[1] == 'x')
            at++;
        else if (!is_dash && (at[1] || (*at != '"' && *at != '\'')))
            *end++ = *at;
    }
    *end = '\0';
    const char *digits = plain + (strncasecmp(plain, "0x", 2) == 0 ? 2 : 0);
    char padded[] = {'0', digits[0], '\0'};
    return hex_decode(end - digits == 1 ? padded : plain, bytes, capacity);
}

bool resembles_hex(const char *cell)
{
    size_t digits = 0;
    size_t others = 0;
    for (const char *at = cell; *at; at++) {
        digits += isxdigit((unsigned char)*at) != 0;
        others += !isxdigit((unsigned char)*at) && !strchr(" ,:-xX\\", *at);
    }
    if (!cell[digits] && !others && (digits == 2 || digits >= 8))
        return true;
    return (strncasecmp(cell, "0x", 2) == 0 && !others) || (digits >= 16 && others <= digits / 4);
}
