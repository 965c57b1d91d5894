/* Some columns of an array, as a field's source writes them: `data[16:32]`, or with the bytes taken
 * as numbers, `suffix[4:8] as float32`. */
#pragma once

#include "traces/array.h"

/* Where such an ending begins in the text; NULL if it has none. */
const char *find_slice(const char *text);

/* Takes over `source`, also on failure, and passes a NULL on. */
struct array *slice_array(struct array *source, const char *slice, struct error *error);

struct stored_type {
    enum value_type type;
    bool big_endian;
};

/* int16, int16be or int16le, or as NumPy spells it: i2, >i2 or <i2. */
bool stored_type_parse(const char *text, struct stored_type *stored, struct error *error);
