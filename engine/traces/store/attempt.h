/* Reading a store without a lock. A commit in the middle of that looks like damage, so a bad
 * outcome is believed only once it comes while the store is at rest, or has come many times. */
#pragma once

#include <sys/stat.h>

#include "traces/store/staged_file.h"

/* Zero-initialise to begin. */
struct attempt {
    struct staged_file *staged; /* between begin and end */
    unsigned number;
    bool had_writer;
    struct stat status;
};

bool attempt_begin(struct attempt *attempt, const char *path, struct error *error);
/* Whether the outcome stands. */
bool attempt_end(struct attempt *attempt, bool went_well);
