/* What can be found wrong with a job from the fields alone, before any sample is read. */
#pragma once

#include "pass/roster.h"

/* Refuses a condition that no trace meets, and a text or key that is not made of bytes. */
bool precheck_fields(const struct trace_filter *filter, const struct roster *roster,
                     struct error *error);
