#include "pass/trace_filter.h"

#include <string.h>

bool trace_filter_apply(const struct trace_filter *filter, const struct where *also,
                        struct range rows, bool *keep, struct read_scratch *scratch,
                        struct error *error)
{
    memset(keep, true, range_length(rows));
    input_drop_rejected(filter->input, rows, keep);
    nonfinite_drop_rows(filter->nonfinite, rows, keep);
    return (!filter->where || where_apply(filter->where, rows, keep, scratch, error)) &&
           (!also || where_apply(also, rows, keep, scratch, error));
}
