/* A job's exports. Each reads the input by itself, row after row, since the pass of the analyses
 * goes by columns. */
#pragma once

#include "spec/job.h"

/* Both return a new object, with what export_plan or export_run gives under each section's name. */
json_t *exports_plan(const struct job *job, const struct input *input, struct warnings *warnings,
                     struct error *error);
json_t *exports_run(const struct job *job, const struct input *input, struct warnings *warnings,
                    struct monitor *monitor, struct error *error);
