#include "analyses/report_log.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyses/analysis.h"

uint64_t next_report_point(uint64_t every, uint64_t traces)
{
    static const uint64_t steps[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
    if (every == REPORT_NEVER)
        return UINT64_MAX;
    if (every == REPORT_DOUBLING)
        return (uint64_t)2 << (63 - __builtin_clzll(traces | 64));
    if (every != REPORT_LOG)
        return round_down(traces, every) + every;
    for (uint64_t decade = 1;; decade *= 10) {
        for (size_t i = 0; i < COUNT_OF(steps); i++) {
            if (steps[i] * decade > traces)
                return steps[i] * decade;
        }
    }
}

/* Stops counting above MAX_REPORTS. */
static size_t count_report_points(uint64_t every, uint64_t traces)
{
    size_t count = 0;
    for (uint64_t done = 0; every != REPORT_NEVER && done < traces && count <= MAX_REPORTS; count++)
        done = next_report_point(every, done);
    return count;
}

bool report_log_open(struct report_log *log, struct analysis *analysis, uint64_t every,
                     size_t width, struct error *error)
{
    const uint64_t traces = range_length(analysis->input->traces);
    const size_t reports = count_report_points(every, traces);
    if (reports > MAX_REPORTS)
        return fail_key(analysis, "report_every", error,
                        "that makes more than %d reports; use log, or at least %" PRIu64,
                        MAX_REPORTS, divide_up(traces, MAX_REPORTS));
    analysis->fixed_bytes += reports * width * sizeof *log->scores;
    *log = (struct report_log){
        .every = every,
        .width = width,
        .capacity = reports,
        .traces = allocate(reports, sizeof *log->traces, error),
        .scores = allocate(reports * width, sizeof *log->scores, error),
    };
    return log->traces && log->scores;
}

void report_log_free(struct report_log *log)
{
    free(log->traces);
    free(log->scores);
}

/* Every panel has the same report points, so a new one always comes last. */
void report_log_record(struct report_log *log, uint64_t traces, size_t first, const double *scores,
                       size_t count)
{
    size_t report = 0;
    for (size_t end = log->count; report < end;) {
        size_t middle = (report + end) / 2;
        if (log->traces[middle] < traces)
            report = middle + 1;
        else
            end = middle;
    }
    if (report == log->capacity)
        return;
    double *kept = &log->scores[report * log->width];
    if (report == log->count) {
        log->traces[log->count++] = traces;
        for (size_t i = 0; i < log->width; i++)
            kept[i] = -INFINITY;
    }
    for (size_t i = 0; i < count; i++)
        kept[first + i] = fmax(kept[first + i], scores[i]);
}

bool report_log_save(const struct report_log *log, struct state_writer *writer, struct error *error)
{
    const uint64_t count = log->count;
    bool ok = state_put(writer, &count, sizeof count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = state_put(writer, &log->traces[i], sizeof *log->traces, error) &&
             state_put(writer, &log->scores[i * log->width], log->width * sizeof *log->scores,
                       error);
    return ok;
}

bool report_log_load(struct report_log *log, struct state_reader *reader, bool grown,
                     struct error *error)
{
    uint64_t count = 0;
    double *scores = allocate(log->width, sizeof *scores, error);
    bool ok = scores && state_get(reader, &count, sizeof count, error);
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t traces = 0;
        ok = state_get(reader, &traces, sizeof traces, error) &&
             state_get(reader, scores, log->width * sizeof *scores, error);
        if (ok && (!grown || next_report_point(log->every, traces - 1) == traces))
            report_log_record(log, traces, 0, scores, log->width);
    }
    free(scores);
    return ok;
}
