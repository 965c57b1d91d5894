#include "analyses/cpa/convergence.h"
#include "base/memory.h"

#include <math.h>
#include <stdio.h>

static const double *scores_at(const struct report_log *convergence, size_t report, size_t byte)
{
    return convergence->scores + report * convergence->width + byte * CLASSES;
}

uint64_t convergence_first_from(const struct report_log *convergence, size_t byte, int guess)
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

bool convergence_write(const struct report_log *convergence, const int *known, size_t guess_count,
                       const char *prefix, struct npz_writer *npz, struct error *error)
{
    static const char *const names[CURVES] = {"guess", "score", "lead", "known_rank"};
    const uint64_t shape[] = {convergence->count, convergence->width / CLASSES};
    char name[64];
    snprintf(name, sizeof name, "%sreport_traces", prefix);
    bool ok = npz_begin_array(npz, name, VALUE_I64, 1, shape, error) &&
              npz_write(npz, convergence->traces, shape[0], error);
    for (enum curve curve = 0; ok && curve < (known ? CURVES : KNOWN_RANK); curve++) {
        snprintf(name, sizeof name, "%sreport_%s", prefix, names[curve]);
        enum value_type type = curve == GUESS || curve == KNOWN_RANK ? VALUE_I64 : VALUE_F64;
        ok = npz_begin_array(npz, name, type, 2, shape, error);
        for (size_t i = 0; ok && i < shape[0] * shape[1]; i++)
            ok = write_point(convergence->scores + i * CLASSES, curve,
                             known ? known[i % shape[1]] : NO_GUESS, guess_count, npz, error);
    }
    return ok;
}
