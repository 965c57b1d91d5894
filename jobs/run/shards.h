/* The folders in which the shards of a job leave their findings for the merge. */
#pragma once

#include "spec/job.h"
#include "state/config.h"

#define SHARDS_NAME "shards"

/* From "i/n". */
bool shard_parse(const char *text, struct shard *shard, struct error *error);
/* OUTPUT/shards/I-of-N, to free(). Refuses if shards of another count are there. */
char *shard_folder(const struct job *job, struct shard shard, struct error *error);
/* Every shard's folder in order: from those that are `given`, or else from the job's output. */
bool shards_find(struct names *folders, const struct job *job, const struct names *given,
                 struct error *error);
/* Those in the job's output, with their checkpoints. */
void shards_remove(const struct job *job);
