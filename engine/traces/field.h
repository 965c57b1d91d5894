/* Reading fields, whose bytes often come in wider types. */
#pragma once

#include "traces/trace_set.h"

/* Writes rows x width bytes. A value that is not a whole number from 0 to 255 is an ERROR_INPUT
 * that names the trace; int8 is taken as the bytes that it is. Thread-safe, like array_read. */
bool field_read_bytes(const struct field *field, struct range rows, uint8_t *bytes,
                      struct read_scratch *scratch, struct error *error);

/* Whether this is the plaintext, the ciphertext or the key, which are bytes whatever their type. */
bool field_name_is_cipher_data(const char *name);

static inline bool is_key_size(uint64_t size)
{
    return size == 8 || size == 16 || size == 24 || size == 32;
}
