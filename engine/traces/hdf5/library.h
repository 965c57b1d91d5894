/* The HDF5 library, set up so that it never prints, exits or loads a plugin. */
#pragma once

#include <hdf5.h>

#include "base/error.h"

/* Call before any other HDF5 call on each thread: error printing is a per-thread setting. */
void hdf5_prepare(void);

/* Appends ": " and the innermost cause on HDF5's error stack, in one line. */
void error_set_hdf5(struct error *error, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
#define fail_hdf5(error, kind, ...) (error_set_hdf5(error, kind, __VA_ARGS__), false)
