/* Writes HTML in which no text can become markup. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Like fprintf, but the format is markup and every %s is escaped. It takes %s, %d, %zu, PRIu64,
 * PRIx64 and the real conversions, with any flags. */
void html(FILE *page, const char *format, ...) PRINTF_LIKE(2);

/* One row of a <dl>. */
void html_fact(FILE *page, const char *name, const char *format, ...) PRINTF_LIKE(3);
/* Opens a table with these headings, which are ended by NULL. */
void html_begin_table(FILE *page, const char *const *headings);
void html_end_table(FILE *page);
