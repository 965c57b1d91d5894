/* A group that holds each trace as a one-dimensional dataset of its own, as pyecsca writes. */
#pragma once

#include "traces/hdf5/dataset.h"

/* The traces are in natural order of their names. */
struct array *trace_group_open(hid_t file, const char *path, const char *group,
                               const struct dataset_options *options, struct error *error);
