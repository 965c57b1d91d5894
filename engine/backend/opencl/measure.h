/* Checking and timing one device, for `tracemill devices --measure`. */
#pragma once

#include "backend/opencl/backend.h"
#include "base/monitor.h"

/* {"index", "name", "passed", "error", "startup_seconds", "link_bytes_per_second",
 *  "lanes": {"int16": {"check": "passed", KERNEL: samples per second...}...},
 *  "cpa": {"traces", "samples", "threads", "seconds", "bytes_per_second", "share_of_link"}},
 * as far as it got. */
json_t *opencl_measure(const struct device_info *info, struct pool *pool, struct monitor *monitor,
                       struct error *error);
