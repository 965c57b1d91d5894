/* Selecting traces by their fields: `group == 1 and plaintext[0] < 16`. */
#pragma once

#include "traces/trace_set.h"

struct where;

/* Syntax alone, for checking a job before its input exists. Errors name `setting`. */
bool where_check_syntax(const char *text, const char *setting, struct error *error);
/* Also checks the fields and their indices against the set, which must outlive the result. */
struct where *where_compile(const char *text, const struct trace_set *set, const char *setting,
                            struct error *error);
void where_free(struct where *where);

/* Clears keep[i] where trace rows.begin + i fails the condition, and leaves the rest as they are.
 * Thread-safe, like array_read. */
bool where_apply(const struct where *where, struct range rows, bool *keep,
                 struct read_scratch *scratch, struct error *error);
