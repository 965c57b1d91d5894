/* The back end that runs a table of CPU kernels on a pool of threads. */
#pragma once

#include "backend/backend.h"

struct backend cpu_backend(const struct kernels *kernels);
