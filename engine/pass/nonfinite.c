#include "pass/nonfinite.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct scanner {
    struct read_scratch scratch;
    struct buffer values, keep;
    double lowest, highest;
    uint64_t infinities;
    uint64_t first_trace, first_sample; /* the first value that is not finite */
};

struct search {
    const struct nonfinite_scan *scan;
    struct nonfinite *found;
    struct scanner *scanners;
    struct array_piece piece;
};

bool nonfinite_needs_scan(enum nonfinite_policy policy, const struct input *input)
{
    return policy != NONFINITE_DROP_COLUMN && value_is_float(input->set->traces->type);
}

uint64_t nonfinite_bytes(enum nonfinite_policy policy, const struct input *input)
{
    bool needed = policy == NONFINITE_DROP_TRACE && nonfinite_needs_scan(policy, input);
    return needed ? divide_up(input->traces.end, 8) : 0;
}

static void scan_row(struct search *search, struct scanner *scanner, const void *values,
                     enum value_type type, uint64_t trace, struct range samples)
{
    for (uint64_t i = 0; i < range_length(samples); i++) {
        double value = type == VALUE_F32 ? ((const float *)values)[i] : ((const double *)values)[i];
        if (isfinite(value)) {
            if (value < scanner->lowest)
                scanner->lowest = value;
            if (value > scanner->highest)
                scanner->highest = value;
            continue;
        }
        scanner->infinities += isinf(value) != 0;
        if (trace < scanner->first_trace) {
            scanner->first_trace = trace;
            scanner->first_sample = samples.begin + i;
        }
        if (search->found->dropped)
            atomic_fetch_or(&search->found->dropped[trace / 8], (unsigned char)(1U << trace % 8));
    }
}

static bool scan_rows(void *context, size_t index, unsigned worker, struct error *error)
{
    struct search *search = context;
    const struct nonfinite_scan *scan = search->scan;
    const struct input *input = scan->input;
    struct array *traces = input->set->traces;
    struct scanner *scanner = &search->scanners[worker];
    const struct range rows = range_piece(input->traces, search->piece.rows, index);
    const size_t count = range_length(rows);
    struct progress progress = {"scan", "traces", rows.begin - input->traces.begin,
                                range_length(input->traces)};
    if (!(worker ? monitor_check(scan->monitor, error)
                 : monitor_step(scan->monitor, progress, error)) ||
        !buffer_reserve(&scanner->keep, count, error))
        return false;
    bool *keep = memset(scanner->keep.data, true, count);
    input_drop_rejected(input, rows, keep);
    if (scan->where && !where_apply(scan->where, rows, keep, &scanner->scratch, error))
        return false;

    for (size_t i = 0; i < range_piece_count(input->samples, search->piece.columns); i++) {
        struct range samples = range_piece(input->samples, search->piece.columns, i);
        size_t row_bytes = range_length(samples) * value_size(traces->type);
        if (!buffer_reserve(&scanner->values, count * row_bytes, error) ||
            !array_read(traces, rows, samples, scanner->values.data, &scanner->scratch, error))
            return false;
        for (size_t row = 0; row < count; row++) {
            if (keep[row])
                scan_row(search, scanner, (char *)scanner->values.data + row * row_bytes,
                         traces->type, rows.begin + row, samples);
        }
    }
    if (scan->policy != NONFINITE_ERROR || scanner->first_trace == UINT64_MAX)
        return true;
    return fail_setting(error, "input.nonfinite",
                        "%s: trace %" PRIu64 ", sample %" PRIu64 " is NaN or infinite%s; to go "
                        "on, set input.nonfinite to drop-column%s",
                        traces->name, scanner->first_trace, scanner->first_sample * input->step,
                        input->is_blended ? " once filtered" : "",
                        input->is_blended ? " or drop-trace" : ", drop-trace or clamp");
}

static bool report(const struct search *search, struct error *error)
{
    const struct nonfinite_scan *scan = search->scan;
    struct nonfinite *found = search->found;
    uint64_t infinities = 0;
    uint64_t first = UINT64_MAX;
    found->lowest = INFINITY;
    found->highest = -INFINITY;
    for (unsigned i = 0; i < pool_size(scan->pool); i++) {
        found->lowest = fmin(found->lowest, search->scanners[i].lowest);
        found->highest = fmax(found->highest, search->scanners[i].highest);
        infinities += search->scanners[i].infinities;
        first = min_u64(first, search->scanners[i].first_trace);
    }
    found->clamps = scan->policy == NONFINITE_CLAMP && infinities > 0 && isfinite(found->lowest);
    if (found->clamps && scan->input->is_blended)
        return fail_setting(error, "input.nonfinite",
                            "[filter] spreads an infinity over its neighbours before it can be "
                            "clamped; use drop-trace or drop-column");
    if (found->clamps)
        return warnings_add(scan->warnings, error,
                            "%" PRIu64
                            " infinite values were clamped to the finite range, %g to %g",
                            infinities, found->lowest, found->highest);

    uint64_t dropped = 0;
    for (size_t i = 0; i < nonfinite_bytes(scan->policy, scan->input); i++)
        dropped += (uint64_t)__builtin_popcount(found->dropped[i]);
    return dropped == 0 || warnings_add(scan->warnings, error,
                                        "traces left out for NaN or infinite values: %" PRIu64
                                        ", the first being trace %" PRIu64,
                                        dropped, first);
}

bool nonfinite_find(struct nonfinite *found, const struct nonfinite_scan *scan, struct error *error)
{
    *found = (struct nonfinite){0};
    if (!nonfinite_needs_scan(scan->policy, scan->input))
        return true;
    if (scan->policy == NONFINITE_DROP_TRACE) {
        found->dropped = allocate(nonfinite_bytes(scan->policy, scan->input), 1, error);
        if (!found->dropped)
            return false;
    }
    const unsigned threads = pool_size(scan->pool);
    struct search search = {scan, found, allocate(threads, sizeof(struct scanner), error),
                            array_piece_of(scan->input->set->traces)};
    if (!search.scanners)
        return false;
    for (unsigned i = 0; i < threads; i++)
        search.scanners[i] =
            (struct scanner){.lowest = INFINITY, .highest = -INFINITY, .first_trace = UINT64_MAX};
    size_t tasks = range_piece_count(scan->input->traces, search.piece.rows);
    bool ok = pool_run(scan->pool, tasks, scan_rows, &search, error) && report(&search, error);
    for (unsigned i = 0; i < threads; i++) {
        read_scratch_free(&search.scanners[i].scratch);
        buffer_free(&search.scanners[i].values);
        buffer_free(&search.scanners[i].keep);
    }
    free(search.scanners);
    return ok;
}

void nonfinite_free(struct nonfinite *found)
{
    free(found->dropped);
    *found = (struct nonfinite){0};
}

void nonfinite_drop_rows(const struct nonfinite *found, struct range rows, bool *keep)
{
    for (uint64_t trace = rows.begin; found->dropped && trace < rows.end; trace++) {
        if (found->dropped[trace / 8] >> trace % 8 & 1)
            keep[trace - rows.begin] = false;
    }
}

void nonfinite_clamp(const struct nonfinite *found, void *values, enum value_type type,
                     size_t count)
{
    for (size_t i = 0; found->clamps && i < count; i++) {
        float *narrow = values;
        double *wide = values;
        if (type == VALUE_F32 && isinf(narrow[i]))
            narrow[i] = (float)(narrow[i] > 0 ? found->highest : found->lowest);
        else if (type == VALUE_F64 && isinf(wide[i]))
            wide[i] = wide[i] > 0 ? found->highest : found->lowest;
    }
}
