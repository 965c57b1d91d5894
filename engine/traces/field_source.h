/* The fields that a job names, and the one key that stands for every trace. */
#pragma once

#include "traces/formats/format.h"

/* Adds the fields of `config` to the set, which was read by `format`. Afterwards a key that was
 * given once, there or in the file, has a row for each trace. */
bool add_named_fields(struct trace_set *set, const struct format *format,
                      const struct input_config *config, struct error *error);
