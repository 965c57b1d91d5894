/* The number types that files hold. Samples may be any but the 64-bit integers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum value_type {
    VALUE_U8,
    VALUE_I8,
    VALUE_U16,
    VALUE_I16,
    VALUE_U32,
    VALUE_I32,
    VALUE_U64,
    VALUE_I64,
    VALUE_F32,
    VALUE_F64,
};

size_t value_size(enum value_type type);
const char *value_type_name(enum value_type type); /* NumPy's, as "int16" */
bool value_is_float(enum value_type type);
bool value_is_signed(enum value_type type);
/* NumPy's letter for the kind of a type: 'u', 'i' or 'f'. */
char value_kind(enum value_type type);
bool value_type_find(char kind, size_t size, enum value_type *type);

#define VALUE_TYPE_REMEDY "save it as integers, float32 or float64"

/* values[index], which must be aligned and in the host's byte order. */
double value_at(const void *values, enum value_type type, size_t index);
void values_widen(const void *values, enum value_type type, size_t count, double *out);
/* Sets values[index], unless the type cannot hold the value exactly. */
bool value_put(void *values, enum value_type type, size_t index, double value);
void swap_byte_order(void *values, enum value_type type, size_t count);
/* Turns values into doubles where they lie, for which there must be room. */
void values_widen_in_place(void *values, enum value_type type, size_t count);
