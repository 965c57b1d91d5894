/* A job's plan and its result, for people. */
#pragma once

#include "spec/job.h"

void print_plan(const struct job *job, const json_t *document);
void print_result(const struct job *job, const json_t *document);
/* One export, planned or done. */
void print_export(const char *label, const json_t *export);
