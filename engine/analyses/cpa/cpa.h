/* Correlation power analysis: the state that the attack and its report share. */
#pragma once

#include <math.h>

#include "analyses/cpa/known_key.h"
#include "analyses/cpa/model.h"
#include "analyses/cpa/ranking.h"

struct byte_attack {
    size_t byte, table;
    struct range window;
    struct model_terms terms;
    struct peaks peaks;
    double predictions[CLASSES]; /* of the guess whose curve is wanted */
};

/* Whose curve a panel's part of best_r is, for each attack. */
struct panel_leaders {
    bool finished;
    int16_t guesses[AES_BLOCK];
};

struct cpa {
    struct analysis base;
    const struct model *model;
    double sign; /* turns the searched r into the r of the input's own units */
    struct byte_attack attacks[AES_BLOCK];
    size_t attack_count;
    struct known_key known;
    struct panel_leaders *leaders;
    size_t panel_count;
};

/* Rounding can carry a perfect correlation just past 1. Adding 0 clears a negative zero. */
static inline double reported_r(const struct cpa *cpa, double searched)
{
    return fmax(-1, fmin(1, searched * cpa->sign)) + 0.0;
}

bool cpa_conclude(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                  struct error *error);
