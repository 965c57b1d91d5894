/* What a job's keys imply for one another, and the combinations that make no sense. */
#pragma once

#include "spec/job.h"

bool apply_rules(struct job *job, struct error *error);

/* Two jobs can capture into one store only if they differ in nothing but the number of traces. */
bool check_shared_capture(const struct job *job, const struct job *earlier, struct error *error);
/* The part of apply_rules that `convert` needs too. */
bool check_exports(const struct job *job, struct error *error);
