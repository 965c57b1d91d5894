#include "traces/value_type.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
    bool is_signed;
} types[] = {
    [VALUE_U8] = {"uint8", 1, false},   [VALUE_I8] = {"int8", 1, true},
    [VALUE_U16] = {"uint16", 2, false}, [VALUE_I16] = {"int16", 2, true},
    [VALUE_U32] = {"uint32", 4, false}, [VALUE_I32] = {"int32", 4, true},
    [VALUE_U64] = {"uint64", 8, false}, [VALUE_I64] = {"int64", 8, true},
    [VALUE_F32] = {"float32", 4, true}, [VALUE_F64] = {"float64", 8, true},
};

size_t value_size(enum value_type type)
{
    return types[type].size;
}

const char *value_type_name(enum value_type type)
{
    return types[type].name;
}

bool value_is_float(enum value_type type)
{
    return type == VALUE_F32 || type == VALUE_F64;
}

bool value_is_signed(enum value_type type)
{
    return types[type].is_signed;
}

char value_kind(enum value_type type)
{
    return types[type].name[0];
}

bool value_type_find(char kind, size_t size, enum value_type *type)
{
    for (enum value_type each = VALUE_U8; each <= VALUE_F64; each++) {
        if (value_kind(each) == kind && value_size(each) == size) {
            *type = each;
            return true;
        }
    }
    return false;
}

double value_at(const void *values, enum value_type type, size_t index)
{
    switch (type) {
    case VALUE_U8:
        return ((const uint8_t *)values)[index];
    case VALUE_I8:
        return ((const int8_t *)values)[index];
    case VALUE_U16:
        return ((const uint16_t *)values)[index];
    case VALUE_I16:
        return ((const int16_t *)values)[index];
    case VALUE_U32:
        return ((const uint32_t *)values)[index];
    case VALUE_I32:
        return ((const int32_t *)values)[index];
    case VALUE_U64:
        return (double)((const uint64_t *)values)[index];
    case VALUE_I64:
        return (double)((const int64_t *)values)[index];
    case VALUE_F32:
        return ((const float *)values)[index];
    case VALUE_F64:
        break;
    }
    return ((const double *)values)[index];
}

/* Inlined for each usual type of sample, so that the compiler makes vector loops. */
static inline __attribute__((always_inline)) void
widen(const void *restrict values, enum value_type type, size_t count, double *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = value_at(values, type, i);
}

void values_widen(const void *values, enum value_type type, size_t count, double *out)
{
    if (type == VALUE_I16)
        widen(values, VALUE_I16, count, out);
    else if (type == VALUE_U16)
        widen(values, VALUE_U16, count, out);
    else if (type == VALUE_I8)
        widen(values, VALUE_I8, count, out);
    else if (type == VALUE_F32)
        widen(values, VALUE_F32, count, out);
    else
        widen(values, type, count, out);
}

static bool put_integer(void *values, enum value_type type, size_t index, double value)
{
    size_t size = value_size(type);
    double end = 2 * (double)((uint64_t)1 << (8 * size - 1 - value_is_signed(type)));
    if (!(value >= (value_is_signed(type) ? -end : 0) && value < end) || value != trunc(value))
        return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    if (size == 1)
        ((uint8_t *)values)[index] = (uint8_t)bits;
    else if (size == 2)
        ((uint16_t *)values)[index] = (uint16_t)bits;
    else if (size == 4)
        ((uint32_t *)values)[index] = (uint32_t)bits;
    else
        ((uint64_t *)values)[index] = bits;
    return true;
}

bool value_put(void *values, enum value_type type, size_t index, double value)
{
    if (!value_is_float(type))
        return put_integer(values, type, index, value);
    if (type == VALUE_F64)
        ((double *)values)[index] = value;
    else if (!isfinite(value) || (fabs(value) <= FLT_MAX && (float)value == value))
        ((float *)values)[index] = (float)value;
    else
        return false;
    return true;
}

void swap_byte_order(void *values, enum value_type type, size_t count)
{
    size_t size = value_size(type);
    if (size == 2) {
        for (uint16_t *word = values; count--; word++)
            *word = __builtin_bswap16(*word);
    } else if (size == 4) {
        for (uint32_t *word = values; count--; word++)
            *word = __builtin_bswap32(*word);
    } else if (size == 8) {
        for (uint64_t *word = values; count--; word++)
            *word = __builtin_bswap64(*word);
    }
}

/* From the end, in pieces, so that nothing is overwritten before it has been read. */
void values_widen_in_place(void *values, enum value_type type, size_t count)
{
    enum {
        PIECE = 256
    };
    for (size_t end = type == VALUE_F64 ? 0 : count; end > 0;) {
        const size_t length = end < PIECE ? end : PIECE;
        double wide[PIECE];
        end -= length;
        values_widen((const char *)values + end * value_size(type), type, length, wide);
        memcpy((double *)values + end, wide, length * sizeof *wide);
    }
}
