/* Asking the drivers what they have. This loads them into the process. */
#pragma once

#include <jansson.h>

#include "backend/opencl/api.h"

#define MAX_DEVICES 64

/* {"platforms": [{"name", "vendor", "version"}], "devices": [{"index", "platform", "type", "name",
 *  limits..., "usable", "reason"}], "reason"}, where the last says why there is no device, or is
 * null. `ids` gets the devices in the same order. */
json_t *opencl_probe(cl_device_id ids[MAX_DEVICES]);
/* The same document with nothing in it but the reason. */
json_t *opencl_empty_list(const char *reason);
