#include "traces/verify/findings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

#define RANGES_IN_MESSAGE 5

void tally_row(struct row_tally *tally, uint64_t row)
{
    tally->count++;
    if (tally->range_count && tally->ranges[tally->range_count - 1].end == row)
        tally->ranges[tally->range_count - 1].end++;
    else if (tally->range_count < LISTED_RANGES)
        tally->ranges[tally->range_count++] = (struct range){row, row + 1};
}

bool report_rows(struct findings *findings, struct diagnosis diagnosis,
                 const struct row_tally *tally, struct error *error)
{
    if (!tally->count)
        return true;
    json_t *ranges = json_array();
    char named[256] = "";
    for (size_t i = 0; i < tally->range_count; i++) {
        struct range range = tally->ranges[i];
        json_array_append_new(ranges,
                              json_pack("[II]", (json_int_t)range.begin, (json_int_t)range.end));
        if (i < RANGES_IN_MESSAGE)
            text_append(named, sizeof named, "%s%" PRIu64, i ? ", " : "", range.begin);
        if (i < RANGES_IN_MESSAGE && range_length(range) > 1)
            text_append(named, sizeof named, ":%" PRIu64, range.end);
    }
    char *message =
        text_format(error, "%s: %s in %" PRIu64 " trace%s (%s%s); %s", findings->path,
                    diagnosis.symptom, tally->count, tally->count == 1 ? "" : "s", named,
                    tally->range_count > RANGES_IN_MESSAGE ? ", ..." : "", diagnosis.advice);
    json_t *entry =
        json_pack("{s:s, s:o, s:I, s:o}", "kind", diagnosis.kind, "message", json_text(message),
                  "count", (json_int_t)tally->count, "traces", ranges);
    free(message);
    json_t *list = diagnosis.may_be_intended ? findings->notes : findings->problems;
    return json_array_append_new(list, entry) == 0 || fail_run(error, "out of memory");
}
