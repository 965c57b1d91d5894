/* How far the data supports a key, and whether that is what the job expected. */
#pragma once

#include "analyses/cpa/solution.h"

/* A byte's best score in standard deviations of the r that noise gives, and what noise would reach
 * somewhere among that many guesses and samples. */
struct prominence {
    double sigma, noise_sigma;
    bool above_noise, stands_out; /* the second: from the runner-up too */
};

struct prominence prominence_of(const struct cpa *cpa, const struct byte_attack *attack);

enum verdict {
    VERDICT_VERIFIED,
    VERDICT_CONFIRMED,
    VERDICT_CANDIDATE,
    VERDICT_NO_KEY,
    VERDICT_UNDECIDED,
};

extern const char *const verdict_names[];

struct judgement {
    enum verdict verdict;
    const char *doubt; /* why it is undecided, or NULL */
};

struct judgement judge(const struct cpa *cpa, const struct solution *solution);
/* What a known key's rank must stay above for `expect = no-key`. */
double least_rank_bits(const struct cpa *cpa);
bool meets_expectation(const struct cpa *cpa, const struct solution *solution,
                       enum verdict verdict);

/* A new string that says why there is no key; null if there is one. */
json_t *explain_missing_key(const struct cpa *cpa, const struct solution *solution);
bool warn_of_unfit_data(const struct cpa *cpa, const struct solution *solution,
                        struct error *error);
