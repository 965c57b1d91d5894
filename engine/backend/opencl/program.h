/* Building the kernels for one lane type, and keeping the result between runs. */
#pragma once

#include "backend/opencl/device.h"

/* How many of a row's vectors one work-item of class_sums takes. */
unsigned program_item_vectors(const struct device_info *info, enum lane_type type);

/* Takes the cached binary if the driver does. A failure carries the build log. */
bool program_build(struct device *device, enum lane_type type, struct error *error);
/* Caches a program that passed its self-test, and drops one that did not. */
void program_record_test(struct device *device, enum lane_type type, bool passed);
