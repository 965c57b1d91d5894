/* What finished jobs have left in their folders. */
#pragma once

#include "service/operations.h"

/* The path of a file among the results that the arguments `job` or `output` name; to free(). */
char *find_result_file(struct call *call, const char *name, struct error *error);
