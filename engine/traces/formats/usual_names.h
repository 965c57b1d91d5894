/* What other tools call the traces and the fields. Letter case never counts. */
#pragma once

#include "traces/input.h"

bool is_usual_trace_name(const char *name);
/* Of a group, or an array of records, that holds fields. */
bool is_usual_metadata_name(const char *name);

struct usual_field {
    const char *field; /* NULL if the name is not a usual one */
    size_t rank;       /* of several names for one field, the lowest is the surest */
};

struct usual_field usual_field_for(const char *name, enum direction direction);
