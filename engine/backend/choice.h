/* Which back end a study runs on, and why. */
#pragma once

#include <jansson.h>

#include "backend/backend.h"

enum device_use {
    DEVICE_NEVER,
    DEVICE_IF_FASTER, /* a GPU; the CPU stands in if that fails */
    DEVICE_ALWAYS,
};

struct backend_config {
    const struct kernels *kernels;
    enum device_use use;
    const char *device; /* the job's key, or NULL */
};

/* What the choice depends on. Cells count every sample once for each class table that has it. */
struct workload {
    enum lane_type type;
    uint64_t traces, samples, cells;
    size_t sums_count;
    unsigned threads;
    uint64_t budget;
};

struct backend_choice {
    const struct backend_config *config;
    struct warnings *warnings;
    struct backend cpu;
    struct opencl_backend *opencl; /* NULL while the CPU is the choice */
    char reason[512];              /* auto's */
};

/* Begins with the CPU. */
void choice_open(struct backend_choice *choice, const struct backend_config *config,
                 struct warnings *warnings);
void choice_close(struct backend_choice *choice);

/* Moves to a device if the config and the work call for it. Loads no driver. */
bool choice_make(struct backend_choice *choice, const struct workload *work, struct error *error);
struct backend *choice_backend(struct backend_choice *choice);
const char *choice_name(const struct backend_choice *choice);

bool choice_may_fall_back(const struct backend_choice *choice);
/* Whether the last error was a device's. */
bool choice_device_failed(const struct backend_choice *choice);
/* Goes back to the CPU, with the error as a warning. The device's sums must be gone. */
bool choice_fall_back(struct backend_choice *choice, struct error *error);

/* Sets "backend", "backend_reason", "devices" and "device_startup_seconds". */
void choice_describe(const struct backend_choice *choice, json_t *plan);
