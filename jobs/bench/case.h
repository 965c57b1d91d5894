/* One case of the benchmark. It runs in a process of its own, in the data folder, so it frees
 * nothing, and a failure simply ends it. */
#pragma once

#include "base/median.h"
#include "base/text.h"
#include "bench/metrics.h"

#define BENCH_KEY "2b7e151628aed2a6abf7158809cf4f3c"
#define MOST_REPEATS 99

struct bench {
    const char *program;
    const char *backend;
    const void *setup; /* the case's own */
    bool quick;
    size_t repeats;
    json_t *record;
    int reply; /* where the record goes */
};

struct bench_case {
    const char *name, *title;
    void (*run)(struct bench *bench);
    const void *setup;
    const char *data; /* the folder is emptied between two cases that differ in this */
    enum {
        ON_BEST_CPU,
        ON_EACH_BACKEND, /* but in a quick run only on the best */
        ALWAYS_ON_EACH_BACKEND,
    } backends;
};

struct bench_group {
    const char *title;
    const struct bench_case *cases;
    size_t count;
};

extern const struct bench_group analysis_cases, device_cases, key_cases, convert_cases,
    capture_cases, queue_cases, server_cases, soak_cases;

/* These end the case. */
_Noreturn void bench_end(struct bench *bench);
_Noreturn void bench_fail(struct bench *bench, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void bench_skip(struct bench *bench, const char *reason);
/* Takes the outcome of a call that may have set `error`. */
static inline void bench_require(struct bench *bench, bool ok, const struct error *error)
{
    if (!ok)
        bench_fail(bench, "%.1000s", error->message);
}

struct readings {
    size_t count;
    double of[MOST_REPEATS];
};

void readings_add(struct readings *readings, double value);
double readings_least(const struct readings *readings);
double readings_median(const struct readings *readings);
/* Slow cases stop after three runs. */
bool bench_wants_more(const struct bench *bench, const struct readings *seconds);

void bench_note(struct bench *bench, enum metric metric, double value);
/* The median and the range of factor * reading, or of factor / reading. */
void bench_note_scaled(struct bench *bench, enum metric metric, const struct readings *readings,
                       double factor);
void bench_note_inverse(struct bench *bench, enum metric metric, const struct readings *readings,
                        double factor);
/* Of a metric that has been noted. A quick run is too small for any target. */
void bench_target(struct bench *bench, enum metric metric, double limit);
