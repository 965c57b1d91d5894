/* The known-answer test: a device must sum a trial as the scalar CPU kernels do. */
#pragma once

#include "backend/opencl/backend.h"

enum self_test_size {
    SELF_TEST_QUICK,    /* before every job: milliseconds */
    SELF_TEST_THOROUGH, /* full tiles, 16 tables and many stages */
};

/* Runs every kernel of the device's program for these lanes. The message names the device. */
bool self_test(const struct opencl_backend *backend, struct device *device, enum lane_type type,
               enum self_test_size size, struct error *error);
