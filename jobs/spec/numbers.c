#include "spec/numbers.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char size_units[] = "KMGT";

static uint64_t append_digit(uint64_t value, unsigned digit)
{
    return value > (UINT64_MAX - digit) / 10 ? UINT64_MAX : value * 10 + digit;
}

/* Appends a run of digits to *value, and returns how many there were. */
static size_t read_digits(const char **text, uint64_t *value)
{
    size_t count = 0;
    for (; isdigit((unsigned char)**text); count++) {
        *value = append_digit(*value, (unsigned)(*(*text)++ - '0'));
        if (**text == '_' && isdigit((unsigned char)(*text)[1]))
            ++*text;
    }
    return count;
}

bool parse_count(const char *text, uint64_t *count)
{
    if (strncasecmp(text, "0x", 2) == 0) {
        *count = strtoull(text, NULL, 16);
        return text[2] && text[2 + strspn(text + 2, "0123456789abcdefABCDEF")] == '\0';
    }
    *count = 0;
    text += *text == '+';
    if (!read_digits(&text, count))
        return false;
    /* Of the fractions only this one is plain: to many, 5.000 is five thousand. */
    if (*text == '\0' || strcmp(text, ".0") == 0)
        return true;

    size_t decimals = 0;
    if (*text == '.') {
        text++;
        decimals = read_digits(&text, count);
    }
    if (*text != 'e' && *text != 'E')
        return false;
    text += 1 + (text[1] == '+');
    uint64_t exponent = 0;
    if (!read_digits(&text, &exponent) || *text)
        return false;
    for (; decimals > exponent && *count != UINT64_MAX; decimals--, *count /= 10)
        if (*count % 10)
            return false;
    for (; exponent > decimals && *count && *count != UINT64_MAX; exponent--)
        *count = append_digit(*count, 0);
    return true;
}

/* Returns the text after the number, or NULL. strtod alone would take "nan" and hex too. */
static const char *read_real(const char *text, double *real)
{
    char *end = NULL;
    *real = strtod(text, &end);
    bool decimal = end > text && end <= text + strspn(text, "0123456789+-.eE");
    return decimal && isfinite(*real) ? end : NULL;
}

bool parse_real(const char *text, double *real)
{
    const char *end = read_real(text, real);
    return end && *end == '\0';
}

bool parse_size(const char *text, uint64_t *bytes)
{
    if (parse_count(text, bytes))
        return true;
    double amount = 0;
    const char *unit = read_real(text, &amount);
    if (!unit || amount < 0)
        return false;
    unit += strspn(unit, " ");
    const char *letter = *unit ? strchr(size_units, toupper((unsigned char)*unit)) : NULL;
    if (!letter || (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0))
        return false;
    amount *= (double)((uint64_t)1024 << 10 * (letter - size_units));
    *bytes = amount < 0x1p64 ? (uint64_t)amount : UINT64_MAX;
    return true;
}

struct short_text write_real(double real)
{
    struct short_text written;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(written.text, sizeof written.text, "%.*g", digits, real);
        if (strtod(written.text, NULL) == real)
            break;
    }
    return written;
}

struct short_text write_size(uint64_t bytes)
{
    size_t units = 0;
    for (; bytes && bytes % 1024 == 0 && size_units[units]; units++)
        bytes /= 1024;
    struct short_text written;
    snprintf(written.text, sizeof written.text, "%" PRIu64 "%.*s", bytes, units > 0,
             size_units + (units ? units - 1 : 0));
    return written;
}
