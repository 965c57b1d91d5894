/* A scope and a target, worked as one device: the part of `struct driver` that all hardware shares.
 */
#pragma once

#include "scope.h"

void *rig_open(const struct driver_context *context, struct capture_format *format,
               struct error *error);
json_t *rig_identify(const void *device);
bool rig_acquire(void *device, struct capture_batch *batch, struct fault *fault);
bool rig_reconnect(void *device, struct fault *fault);
void rig_close(void *device);

#define RIG_OPERATIONS                                                                             \
    .open = rig_open, .identify = rig_identify, .acquire = rig_acquire,                            \
    .reconnect = rig_reconnect, .close = rig_close
