/* What a job says about saving its work, and about splitting it. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/names.h"

#define MAX_SHARDS 1000 /* what Slurm's arrays allow by default */
#define CHECKPOINT_SECONDS_UNSET (-1.0)

/* One of `count` equal parts of the samples. A count of 0 is the whole job. */
struct shard {
    uint64_t index, count;
};

struct state_config {
    const char *folder;
    bool fresh; /* the folder is about to be emptied */
    double seconds;
    uint64_t keep_bytes; /* of finished sums */
    /* The keys that the numbers depend on: {"traces": {SECTION: ...}, "analyses": {SECTION: ...}}
     */
    json_t *settings;
    struct shard shard;
    const struct names *shard_folders; /* to be merged; NULL otherwise */
};
