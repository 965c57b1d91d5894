/* From HDF5's datatypes to ours. */
#pragma once

#include "traces/hdf5/library.h"
#include "traces/value_type.h"

struct number_type {
    enum value_type type;
    bool swapped; /* not in the host's byte order */
    bool padded;  /* an integer that leaves bits unused, which the library must convert */
};

/* NULL if it is a number that we read, and otherwise what it is: "text", "float16 values". */
const char *number_type_of(hid_t datatype, struct number_type *number);
/* The library's name for our type in the host's byte order. Not to be closed. */
hid_t number_type_in_memory(enum value_type type);
