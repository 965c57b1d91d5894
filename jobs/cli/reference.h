/* The reference for job files, from the option table. */
#pragma once

#include "spec/facts.h"

/* How a job is written, and which sections there are. */
void print_job_guide(void);
void print_section_help(const struct section *section);
/* All of it, as docs/jobs.md. */
void print_reference_page(void);
