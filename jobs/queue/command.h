/* Asking another program, without a shell. */
#pragma once

#include "base/error.h"

/* Its standard output, to free(). If it fails, the error has what it said. */
char *command_output(const char *const *arguments, struct error *error);
