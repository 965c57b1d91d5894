/* A trace set as it was at one moment, and how to tell that its files have changed since. */
#pragma once

#include <stdatomic.h>

#include "spec/job.h"

struct set_view {
    struct input input;
    json_t *description; /* as `info --json` prints */
    uint64_t signature;
    uint64_t lineage; /* views that share it have the same traces, as far as both go */
    uint64_t serial;  /* later views have higher ones */
    bool is_growing;  /* a capture may be writing to it */
    atomic_uint references;
};

/* Changes with the files' content, and opens none of them. */
uint64_t set_signature(const struct job *job);

/* The job must outlive the view. */
struct set_view *set_view_open(const struct job *job, uint64_t signature, struct error *error);
void set_view_release(struct set_view *view);
