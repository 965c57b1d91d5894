/* Strings: formatting, hex, sizes and JSON. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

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

/* A JSON string of any bytes: what is not UTF-8 becomes U+FFFD. NULL gives null. */
json_t *json_text(const char *text);
/* A JSON number, or null for NaN and the infinities. */
json_t *json_finite(double value);
