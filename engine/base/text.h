/* Strings: formatting, hex, sizes and JSON. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "base/range.h"

/* Both return memory to free(). */
char *text_format(struct error *error, const char *format, ...) PRINTF_LIKE(2);
char *text_copy(const char *text, struct error *error);

/* Adds to the string in a fixed buffer, and cuts it short where it does not fit. */
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);

bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);

/* `hex` needs 2 * count + 1 characters. */
void hex_encode(const uint8_t *bytes, size_t count, char *hex);
/* Reads "2b7e", "0x2B7E", "2b 7e", "2b:7e" or "0x2b, 0x7e". Returns the number of bytes, or 0 if
 * the text is anything else or holds more than `capacity`. */
size_t hex_decode(const char *text, uint8_t *bytes, size_t capacity);

/* "1.5 GiB", by value so that it can stand among printf's arguments. */
struct short_text {
    char text[32];
};
struct short_text format_size(uint64_t bytes);
/* "100,000" */
struct short_text grouped(uint64_t count);
/* "1 trace", "2,000 traces" */
struct short_text counted(uint64_t count, const char *noun);

/* A JSON string of any bytes: what is not UTF-8 becomes U+FFFD. NULL gives null. */
json_t *json_text(const char *text);
/* Appends to a list of strings, unless it is there. */
void json_add_once(json_t *list, const char *text);
/* [begin, end] */
json_t *json_range(struct range range);
/* A JSON number, or null for NaN and the infinities. */
json_t *json_finite(double value);

/* Members of a JSON object, with "" and 0 for what is missing. */
const char *text_of(const json_t *object, const char *key);
uint64_t count_of(const json_t *object, const char *key);
double number_of(const json_t *object, const char *key);
bool flag_of(const json_t *object, const char *key);
struct range range_of(const json_t *object, const char *key);

/* 128 random bits, as hex. */
struct unique_name {
    char text[33];
};
struct unique_name make_unique_name(void);
