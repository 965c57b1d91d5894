/* [sweep]: one file as several jobs. */
#pragma once

#include "spec/job.h"

/* Before the settings are parsed: gives the key its value for that member, and the member a name
 * and files of its own. Does nothing without a sweep. */
bool sweep_apply(struct job *job, size_t member, struct error *error);
