/* One open OpenCL device: its queues, buffers, programs and launches. */
#pragma once

#include "backend/opencl/device_list.h"
#include "tile.h"

#define LANE_TYPES (LANE_F64 + 1)

enum kernel_id {
    KERNEL_TILE_MOMENTS,
    KERNEL_FOLD_MOMENTS,
    KERNEL_CLASS_SUMS,
    KERNEL_POWER_SUMS,
    KERNEL_STRIP_PEAKS, /* this one and those after it need fp64 */
    KERNEL_FOLD_PEAKS,
    KERNEL_TRACE_GUESS,
    KERNEL_COUNT,
};

extern const char *const kernel_names[KERNEL_COUNT];

struct program {
    cl_program handle;
    bool from_cache, tested;
};

struct device {
    struct device_info info;
    cl_device_id id;
    cl_context context;
    cl_command_queue transfer, compute;
    struct program programs[LANE_TYPES];
    double *kernel_seconds; /* if set before opening, gets each kernel's time added */
};

/* Close it even if this fails. */
bool device_open(struct device *device, struct error *error);
void device_close(struct device *device);

cl_mem device_allocate(const struct device *device, size_t size, struct error *error);
void device_release(cl_mem buffer);
/* These wait, on the compute queue. */
bool device_write(const struct device *device, cl_mem buffer, size_t offset, size_t size,
                  const void *data, struct error *error);
bool device_read(const struct device *device, cl_mem buffer, size_t offset, size_t size, void *data,
                 struct error *error);

/* Host memory that the device can copy from directly, and a buffer on the device to match. */
struct pinned_pair {
    cl_mem pinned, on_device;
    char *host;
};

bool pinned_open(struct pinned_pair *pair, const struct device *device, size_t size,
                 struct error *error);
void pinned_close(struct pinned_pair *pair, const struct device *device);
