/* The HDF5 library, set up so that it never prints, exits or loads a plugin. */
#pragma once

#include <hdf5.h>
#include <stdint.h>

#include "base/error.h"

/* Call before any other HDF5 call on each thread: error printing is a per-thread setting. */
void hdf5_prepare(void);

/* Appends ": " and the innermost cause on HDF5's error stack, in one line. */
void error_set_hdf5(struct error *error, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
#define fail_hdf5(error, kind, ...) (error_set_hdf5(error, kind, __VA_ARGS__), false)

/* Opens the group or dataset `name`, to close with H5Oclose, and never follows a link out of the
 * file. `path` is for the message. Negative on failure. */
hid_t hdf5_open_object(hid_t file, const char *path, const char *name, struct error *error);
/* The same, but it does follow such links if that is allowed. */
hid_t hdf5_reach_object(hid_t file, const char *path, const char *name, bool allow_external,
                        struct error *error);

/* Fills in as many lengths as the dataset has dimensions, and returns that number. */
int hdf5_shape(hid_t dataset, uint64_t shape[H5S_MAX_RANK]);

/* Keeps what the library remembers of a file's chunk indexes to about a MiB. */
void hdf5_limit_index_cache(hid_t file);

/* Around library calls that several threads may make at once, since not every build of it is
 * thread-safe. Take it before any call whose callback may: the library holds a lock of its own
 * there. Locking also prepares the thread, and may nest. */
void hdf5_lock(void);
void hdf5_unlock(void);
