/* The machine's OpenCL devices, learnt without loading a driver into this process: a driver costs
 * time and memory, and may crash. */
#pragma once

#include "backend/opencl/probe.h"

struct device_info {
    unsigned index;
    char name[256], driver[256];
    const char *obstacle; /* NULL if it is usable; lives as long as the list */
    bool is_gpu, has_fp64, shares_memory;
    uint64_t power; /* compute units times clock, to rank devices */
    uint64_t memory_bytes, buffer_bytes, local_bytes, group_size;
};

struct device_set {
    size_t count;
    struct device_info devices[MAX_DEVICES];
};

/* opencl_probe's document. The cache serves unless `fresh`, or something about the drivers has
 * changed; otherwise a child process asks them. */
json_t *device_list_get(bool fresh);
void device_list_forget(void);

void device_list_read(const json_t *list, struct device_set *all);

/* Picks by the job's `device` key: indexes or parts of names, with commas between. Where that is
 * NULL, the strongest usable device, GPUs first. */
bool device_list_pick(const json_t *list, const char *wanted, struct device_set *picked,
                      struct error *error);
