/* From HDF5's datatypes to ours. */
#pragma once

#include "traces/hdf5/library.h"
#include "traces/value_type.h"

struct number_type {
    enum value_type type;
    bool swapped;    /* not in the host's byte order */
    bool padded;     /* an integer that leaves bits unused, which the library must convert */
    bool is_float16; /* then the type is uint16 */
};

/* What a dataset, or a member of its records, has for each index: a number or an array of them. */
struct element {
    struct number_type number;
    bool is_array;
    uint64_t count;
};

/* NULL if it is a number that we read, and otherwise what it is: "text", "compound records". */
const char *number_type_of(hid_t datatype, struct number_type *number);
const char *element_of(hid_t datatype, struct element *element);
/* The library's name for our type in the host's byte order. Not to be closed. */
hid_t number_type_in_memory(enum value_type type);
