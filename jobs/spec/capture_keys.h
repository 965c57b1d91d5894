/* What is particular to [capture]: its own types of value, and the rules between its keys. */
#pragma once

#include "spec/job.h"

extern const struct option_type type_capture_key;      /* struct capture_key */
extern const struct option_type type_decibels;         /* double, of either sign */
extern const struct option_type type_fault_chances;    /* double[SIM_FAULTS] */
extern const struct option_type type_count_or_endless; /* uint64_t, or TRACES_UNLIMITED */

/* Also settles the seed's default, and reads the profile. */
bool apply_capture_rules(struct job *job, struct error *error);
