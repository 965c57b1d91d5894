/* Finding the fields that an HDF5 file keeps beside its traces. */
#pragma once

#include "traces/hdf5/library.h"
#include "traces/input.h"

/* `traces` is the name of their dataset, from the root. */
bool hdf5_add_fields(struct trace_set *set, hid_t file, const char *traces,
                     enum direction direction, struct warnings *warnings, struct error *error);
