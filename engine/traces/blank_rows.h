/* Rows that a capture reserved and never filled, which must not pass for traces. */
#pragma once

#include "traces/trace_set.h"

/* Gives the number of rows that hold traces, with a warning if that is not all of them. Blank rows
 * at the end of a file that does not tell what was written are counted, but also get a warning,
 * whose remedy depends on whether `traces` is the whole input or one of its parts. */
bool count_filled_rows(struct array *traces, bool is_whole_input, uint64_t *count,
                       struct warnings *warnings, struct error *error);
