#include "analyses/cpa/convergence.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyses/config.h"

uint64_t next_report_point(uint64_t every, uint64_t traces)
{
    static const uint64_t steps[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
    if (every == REPORT_NEVER)
        return UINT64_MAX;
    if (every != REPORT_LOG)
        return round_down(traces, every) + every;
    for (uint64_t decade = 1;; decade *= 10) {
        for (size_t i = 0; i < COUNT_OF(steps); i++) {
            if (steps[i] * decade > traces)
                return steps[i] * decade;
        }
    }
}

size_t count_report_points(uint64_t every, uint64_t traces)
{
    size_t count = 0;
    for (uint64_t done = 0; every != REPORT_NEVER && done < traces && count <= MAX_REPORTS; count++)
        done = next_report_point(every, done);
    return count;
}

bool convergence_init(struct convergence *convergence, uint64_t every, size_t reports, size_t bytes,
                      struct error *error)
{
    *convergence = (struct convergence){
        .every = every,
        .bytes = bytes,
        .traces = allocate(reports, sizeof *convergence->traces, error),
        .scores = allocate(reports * bytes, sizeof *convergence->scores, error),
    };
    return convergence->traces && convergence->scores;
}

void convergence_free(struct convergence *convergence)
{
    free(convergence->traces);
    free(convergence->scores);
}

void convergence_record(struct convergence *convergence, uint64_t traces, size_t byte,
                        const double scores[CLASSES])
{
    size_t report = 0;
    for (size_t end = convergence->count; report < end;) {
        size_t middle = (report + end) / 2;
        if (convergence->traces[middle] < traces)
            report = middle + 1;
        else
            end = middle;
    }
    double(*kept)[CLASSES] = &convergence->scores[report * convergence->bytes];
    if (report == convergence->count) {
        convergence->traces[convergence->count++] = traces;
        for (size_t i = 0; i < convergence->bytes * CLASSES; i++)
            kept[i / CLASSES][i % CLASSES] = -INFINITY;
    }
    for (size_t guess = 0; guess < CLASSES; guess++)
        kept[byte][guess] = fmax(kept[byte][guess], scores[guess]);
}

static const double *scores_at(const struct convergence *convergence, size_t report, size_t byte)
{
    return convergence->scores[report * convergence->bytes + byte];
}

uint64_t convergence_first_from(const struct convergence *convergence, size_t byte, int guess)
{
    size_t report = convergence->count;
    while (guess != NO_GUESS && report > 0 &&
           winner_of(scores_at(convergence, report - 1, byte)) == guess)
        report--;
    return report < convergence->count ? convergence->traces[report] : 0;
}

enum curve {
    GUESS,
    SCORE,
    LEAD,
    KNOWN_RANK,
    CURVES
};

static bool write_point(const double scores[CLASSES], enum curve curve, int known,
                        size_t guess_count, struct npz_writer *npz, struct error *error)
{
    int top[2];
    top_guesses(scores, top, COUNT_OF(top));
    if (curve == GUESS || curve == KNOWN_RANK) {
        int64_t whole = curve == GUESS ? winner_of(scores) : rank_of(scores, guess_count, known);
        return npz_write(npz, &whole, 1, error);
    }
    double real = curve == LEAD        ? lead_of(scores, top[0], top[1])
                  : top[0] == NO_GUESS ? 0
                                       : fmin(scores[top[0]], 1);
    return npz_write(npz, &real, 1, error);
}

bool convergence_write(const struct convergence *convergence, const int *known, size_t guess_count,
                       const char *prefix, struct npz_writer *npz, struct error *error)
{
    static const char *const names[CURVES] = {"guess", "score", "lead", "known_rank"};
    const uint64_t shape[] = {convergence->count, convergence->bytes};
    char name[64];
    snprintf(name, sizeof name, "%sreport_traces", prefix);
    bool ok = npz_begin_array(npz, name, VALUE_I64, 1, shape, error) &&
              npz_write(npz, convergence->traces, shape[0], error);
    for (enum curve curve = 0; ok && curve < (known ? CURVES : KNOWN_RANK); curve++) {
        snprintf(name, sizeof name, "%sreport_%s", prefix, names[curve]);
        enum value_type type = curve == GUESS || curve == KNOWN_RANK ? VALUE_I64 : VALUE_F64;
        ok = npz_begin_array(npz, name, type, 2, shape, error);
        for (size_t i = 0; ok && i < shape[0] * shape[1]; i++)
            ok = write_point(convergence->scores[i], curve, known ? known[i % shape[1]] : NO_GUESS,
                             guess_count, npz, error);
    }
    return ok;
}
