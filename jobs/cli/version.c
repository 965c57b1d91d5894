#include "cli/version.h"

#include <stdio.h>

void print_version(void)
{
    puts("tracemill " TRACEMILL_VERSION);
}
