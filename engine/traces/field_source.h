/* The fields that a job names, and the one key that stands for every trace. */
#pragma once

#include "traces/formats/format.h"

/* Where the fields of an input with some number of parts come from. */
struct field_plan;

/* The config's strings must outlive the plan. */
struct field_plan *field_plan_create(const struct input_config *config, size_t part_count,
                                     struct warnings *warnings, struct error *error);
void field_plan_free(struct field_plan *plan);

/* The field whose source is `part`; NULL if there is none. */
const char *field_plan_part_field(const struct field_plan *plan);

/* Adds the fields that each part has to itself, and drops the found ones that the job replaces.
 * `format` has read the part from `location`. */
bool add_part_fields(struct trace_set *part, size_t index, const struct format *format,
                     const struct location *location, const struct field_plan *plan,
                     struct error *error);
/* Adds those that span the parts. After either, a key that was given once has a row for each
 * trace. */
bool add_spanning_fields(struct trace_set *set, const struct field_plan *plan, struct error *error);

/* Turns a field that has a column for each of the `transposed` traces, or is the one block of a
 * single trace. Takes over `values`, and passes a NULL on. */
struct array *orient_field(struct array *values, const char *name, const struct array *traces,
                           bool transposed, struct error *error);
