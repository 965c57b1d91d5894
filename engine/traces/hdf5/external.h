/* Datasets whose values lie in other files: virtual ones, and those with external storage. */
#pragma once

#include "traces/hdf5/library.h"

/* `creation` is the dataset's property list. */
bool is_external(hid_t creation);

/* Refuses such a dataset unless that is allowed, and then if part of it is missing, which the
 * library would read as zeros. `name` is for the message. */
bool check_external(hid_t dataset, hid_t creation, bool allowed, const char *name,
                    struct error *error);
