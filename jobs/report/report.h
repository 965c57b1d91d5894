/* report.html: a run's results as one page that needs nothing else. */
#pragma once

#include <jansson.h>

#include "base/error.h"

#define REPORT_NAME "report.html"

/* The page, to free(). `folder` has the arrays, and `job_text` is the job as it was run. */
char *report_draw(const json_t *result, const char *folder, const char *job_text,
                  struct error *error);
