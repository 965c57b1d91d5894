#include "bench/case.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE_SECONDS 10

void bench_end(struct bench *bench)
{
    _exit(json_dumpfd(bench->record, bench->reply, JSON_REAL_PRECISION(4)) != 0);
}

void bench_fail(struct bench *bench, const char *format, ...)
{
    char message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    json_object_set_new(bench->record, "failed", json_text(message));
    bench_end(bench);
}

void bench_skip(struct bench *bench, const char *reason)
{
    json_object_set_new(bench->record, "skipped", json_text(reason));
    bench_end(bench);
}

void readings_add(struct readings *readings, double value)
{
    if (readings->count < MOST_REPEATS)
        readings->of[readings->count++] = value;
}

double readings_least(const struct readings *readings)
{
    double least = INFINITY;
    for (size_t i = 0; i < readings->count; i++)
        least = fmin(least, readings->of[i]);
    return least;
}

double readings_median(const struct readings *readings)
{
    struct readings sorted = *readings;
    return median_of(sorted.of, sorted.count);
}

bool bench_wants_more(const struct bench *bench, const struct readings *seconds)
{
    double total = 0;
    for (size_t i = 0; i < seconds->count; i++)
        total += seconds->of[i];
    return seconds->count < bench->repeats && (seconds->count < 3 || total < PATIENCE_SECONDS);
}

void bench_note(struct bench *bench, enum metric metric, double value)
{
    json_object_set_new(bench->record, metrics[metric].name, json_finite(value));
}

void bench_note_scaled(struct bench *bench, enum metric metric, const struct readings *readings,
                       double factor)
{
    struct readings sorted = *readings;
    bench_note(bench, metric, factor * median_of(sorted.of, sorted.count));
    if (sorted.count > 1)
        json_object_set_new(
            bench->record, metric_range_name(metric).text,
            json_pack("[ff]", factor * sorted.of[0], factor * sorted.of[sorted.count - 1]));
}

void bench_note_inverse(struct bench *bench, enum metric metric, const struct readings *readings,
                        double factor)
{
    struct readings inverse = *readings;
    for (size_t i = 0; i < inverse.count; i++)
        inverse.of[i] = 1 / inverse.of[i];
    bench_note_scaled(bench, metric, &inverse, factor);
}

void bench_target(struct bench *bench, enum metric metric, double limit)
{
    if (bench->quick)
        return;
    if (!json_object_get(bench->record, "targets"))
        json_object_set_new(bench->record, "targets", json_object());
    json_object_set_new(json_object_get(bench->record, "targets"), metrics[metric].name,
                        json_real(limit));
    const bool missed_before = json_is_false(json_object_get(bench->record, "met"));
    json_object_set_new(bench->record, "met",
                        json_boolean(!missed_before && metric_meets_target(bench->record, metric)));
}
