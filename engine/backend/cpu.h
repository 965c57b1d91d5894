/* The back end that runs a table of CPU kernels on a pool of threads. */
#pragma once

#include "backend/backend.h"
#include "kernels.h"

struct cpu_backend {
    struct backend base;
    const struct kernels *kernels;
};

/* base.pool must be set before any sums are created. */
struct cpu_backend cpu_backend(const struct kernels *kernels);
