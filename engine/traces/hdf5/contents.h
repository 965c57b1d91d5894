/* Listing what an HDF5 file holds. */
#pragma once

#include "traces/catalogue.h"
#include "traces/hdf5/library.h"

/* As the `list` of a bundle, in order of name. MATLAB's matrices get the shape that they have
 * there, which is the reverse of their dataset's. */
bool hdf5_list(hid_t file, const char *group, bool deep, bool allow_external,
               struct catalogue *catalogue, struct error *error);

enum matlab_content {
    MATLAB_NONE, /* not from MATLAB */
    MATLAB_NUMBERS,
    MATLAB_TEXT,
    MATLAB_EMPTY,
};

enum matlab_content matlab_content_of(hid_t dataset);
