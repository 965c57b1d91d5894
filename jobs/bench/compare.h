#pragma once

#include <jansson.h>

/* A new {"metrics": [{"case", "metric", "unit", "before", "after", "verdict"}], "regressions",
 * "warnings"}. A verdict is better, same or worse. */
json_t *compare_runs(const json_t *before, const json_t *after);
