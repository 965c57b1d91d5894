/* The back end that keeps its sums on OpenCL devices. No driver is loaded until sums are created.
 */
#pragma once

#include <stdatomic.h>

#include "backend/backend.h"
#include "backend/opencl/device.h"

struct opencl_backend {
    struct backend base;
    struct device *devices;
    size_t device_count;
    size_t sums_count;    /* how many sums share the devices' memory */
    uint64_t stage_bytes; /* of each stage, at most */
    double startup_seconds;
    atomic_bool failed; /* a device is to blame for the last error */
};

/* `budget` is the job's, of host memory. */
struct opencl_backend *opencl_backend_create(const struct device_set *set,
                                             const struct kernels *kernels, size_t sums_count,
                                             uint64_t budget, struct error *error);
void opencl_backend_destroy(struct opencl_backend *backend);

/* Opens the devices, builds the kernels for these lanes and runs the self-test, each only once.
 * Creating sums does this too. */
bool opencl_backend_start(struct opencl_backend *backend, enum lane_type type, struct error *error);

/* Names the device before the message, and sets `failed`. Returns false. */
bool opencl_blame(struct opencl_backend *backend, const struct device *device, struct error *error);
