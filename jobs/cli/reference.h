/* The reference for job files, from the option table. */
#pragma once

#include <jansson.h>

#include "spec/options.h"

/* How a job is written, and which sections there are. */
void print_job_guide(void);
void print_section_help(const struct section *section);
/* All of it, as docs/jobs.md. */
void print_reference_page(void);

/* A new {"name", "help", "labelled", "keys": [{"name", "type", "values", "default", "help"}]}. */
json_t *describe_section(const struct section *section);
