/* The user's own copy of the chipwhisperer package for Python. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Looks for `name` inside the package: along PYTHONPATH, in the active environment, in the user's
 * own packages, and then beside each folder of PATH. */
bool find_installed_file(const char *name, char path[PATH_MAX]);
