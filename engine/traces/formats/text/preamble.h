#pragma once

#include "traces/formats/text/table.h"

/* Finds the first row of data, its width, and the row that names the columns, among the titles,
 * settings and units that oscilloscopes and people put on top. */
bool find_data(struct table *table, struct cursor *cursor);
