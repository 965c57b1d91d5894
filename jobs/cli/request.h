#pragma once

#include "cli/commands.h"
#include "spec/job.h"

/* Flags may stand anywhere before "--". has[FLAG_JSON] is right even after a failure. */
bool request_parse(struct request *request, int count, char **arguments, struct error *error);
void request_free(struct request *request);

/* A flag's value as a count from 1 to `most`. Leaves *count as it is without the flag. */
bool request_count(const struct request *request, enum flag_id flag, uint64_t most, uint64_t *count,
                   struct error *error);
/* The jobs of the first `count` operands. Free the list even if this fails. */
bool request_load_jobs(const struct request *request, size_t count, struct job_list *jobs,
                       struct error *error);
