#pragma once

#include "traces/formats/text/table.h"

/* Takes the job's delimiter, or Excel's "sep=" line, or what most lines of numbers have. Leaves the
 * cursor where it was. */
bool choose_delimiter(struct table *table, struct cursor *cursor);
