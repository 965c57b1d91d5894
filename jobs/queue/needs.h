/* What a job needs of a machine, and whether that is free. */
#pragma once

#include "spec/job.h"

struct needs {
    uint64_t threads; /* 0: what is free */
    uint64_t memory;
    uint64_t gpus;      /* a bit for each device's index */
    bool takes_any_gpu; /* one of those, rather than all */
};

/* From the job's plan, as run_describe gives it. */
struct needs needs_of(const struct job *job, const json_t *document);

struct resources {
    uint64_t cores, memory, gpus;
};

/* Takes the job's share out of `free`, and says whether all of it was there. It is taken either
 * way, so that jobs further back cannot keep one that waits from ever starting. */
bool resources_take(struct resources *free, struct resources total, struct needs needs,
                    struct resources *taken);
