/* The OpenCL part of `tracemill devices`. */
#pragma once

#include "cli/commands.h"

/* Adds "opencl" to the document and a row to its "backends"; with --measure, also "measured". */
bool add_opencl_devices(const struct request *request, struct reply *reply, struct error *error);
void print_opencl_devices(const json_t *document);
