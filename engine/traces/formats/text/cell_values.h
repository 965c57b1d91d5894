/* Numbers and hex, as programs and spreadsheets write them in a cell. */
#pragma once

#include <stdint.h>

#include "traces/value_type.h"

#define DECIMAL_DIGITS "0123456789"
#define MAX_NUMBER_BYTES 400 /* the largest float64 in %f */

struct number {
    double real;
    bool is_whole; /* written as an integer, which `magnitude` then holds exactly; not -0 */
    bool negative;
    uint64_t magnitude;
    char plain[MAX_NUMBER_BYTES + 1]; /* as strtod reads it */
};

/* `decimal` is '.' or ',', and the other may stand between thousands. A run of digits that is too
 * long for any integer is no number, since it is hex. */
bool parse_number(const char *cell, char decimal, struct number *number);
/* With either decimal mark. */
bool is_any_number(const char *cell);
/* Sets values[index]. False if the type cannot hold the number; floats round. */
bool store_number(const struct number *number, enum value_type type, void *values, size_t index);

/* As hex_decode, also for 2B-7E, \x2b\x7e, a lone digit, and the quoting that keeps a spreadsheet
 * from taking hex for a number. */
size_t parse_hex(const char *cell, uint8_t *bytes, size_t capacity);
/* Whether it is hex, or was before a slip of the hand. */
bool resembles_hex(const char *cell);
