/* What a job's keys imply for one another, and the combinations that make no sense. */
#pragma once

#include "spec/job.h"

bool apply_rules(struct job *job, struct error *error);
