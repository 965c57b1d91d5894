/* Rows that a capture reserved and never filled, which must not pass for traces of zeros. */
#pragma once

#include "traces/trace_set.h"

/* Gives the number of rows that hold traces, with a warning if that is not all of them. Zeros at
 * the end of a file that does not tell what was written are counted, but also get a warning. */
bool count_filled_rows(struct array *traces, uint64_t *count, struct warnings *warnings,
                       struct error *error);
