/* Starting kernels, and learning that each really finished. */
#pragma once

#include "backend/opencl/device.h"

/* A set of kernel objects, which hold their arguments and so serve one thread at a time. */
struct launcher {
    const struct device *device;
    cl_kernel kernels[KERNEL_COUNT];
    size_t group_sizes[KERNEL_COUNT];
    bool can_finish; /* it has fp64, and room for the finish's work-groups */
};

/* Close it even if this fails. */
bool launcher_open(struct launcher *launcher, const struct device *device, enum lane_type type,
                   struct error *error);
void launcher_close(struct launcher *launcher);

/* Commands under way. A driver may report a failure only in that command's own event, so all are
 * kept. Zero-initialise to begin. */
struct pending {
    struct pending_command {
        cl_event event;
        enum kernel_id kernel; /* KERNEL_COUNT for a transfer */
    } * commands;
    size_t count;
};

/* Waits for all, whatever fails, and empties the list. */
bool pending_wait(struct pending *pending, const struct device *device, struct error *error);

/* Starts a copy from the host's side of the pair. */
bool launch_transfer(const struct device *device, const struct pinned_pair *pair, size_t size,
                     struct pending *pending, struct error *error);

/* A buffer, or else a 32-bit number: no other type has one size on every device. */
struct argument {
    cl_mem buffer;
    uint64_t number;
};

struct launch {
    enum kernel_id kernel;
    size_t items;
    struct argument arguments[16];
    size_t argument_count;
};

#define ARGUMENTS(...)                                                                             \
    .arguments = {__VA_ARGS__},                                                                    \
    .argument_count = sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument)

/* The kernel starts after the transfer that `pending` begins with, if it does. */
bool launch_kernel(const struct launcher *launcher, const struct launch *launch,
                   struct pending *pending, struct error *error);
