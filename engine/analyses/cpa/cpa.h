/* Correlation power analysis: the state that its files share.
 *
 * One struct cpa attacks one round. For AES-192 and -256, a second follows up on the first, with
 * texts that the first one's best guesses have carried a round further in. */
#pragma once

#include <math.h>

#include "analyses/cpa/convergence.h"
#include "analyses/cpa/kept_guesses.h"
#include "analyses/cpa/known_key.h"
#include "analyses/cpa/terms.h"

struct byte_attack {
    size_t byte;  /* of the round's text */
    size_t part;  /* of the key */
    size_t table; /* the selection's, and the first of the predictor's */
    struct range window;
    struct predictor predictor;
    size_t partner; /* for a register distance, as is `pairs` */
    struct pair_counts *pairs;
    struct table_terms tables[MAX_MODEL_TABLES];
    struct model_terms terms;
    struct peaks peaks, peaks_so_far;
    double predictions[MAX_MODEL_TABLES * CLASSES]; /* of the guess whose curve is wanted */
};

/* Panels end only at multiples of this, the narrowest strip, and at the ends of the samples. */
#define LEADER_SAMPLES 16

/* The sample arrays are best_r of each attack, and then other_r of each. */
#define CURVES_PER_BYTE 2

struct cpa {
    struct analysis base;
    struct target target;
    struct field derived;
    const struct field *classes; /* the text, or what is derived from it */
    double sign;                 /* turns the searched r into the r of the input's own units */
    struct byte_attack *attacks;
    size_t attack_count;
    struct class_query *queries; /* room for one each */
    struct known_key known;
    struct report_log convergence;
    int16_t *leaders; /* whose curve best_r holds, for each LEADER_SAMPLES and then each attack */
    struct kept_guesses kept;
    struct read_scratch scratch;
    struct buffer texts;
};

/* Rounding can carry a perfect correlation just past 1. Adding 0 clears a negative zero. */
static inline double reported_r(const struct cpa *cpa, double searched)
{
    return fmax(-1, fmin(1, searched * cpa->sign)) + 0.0;
}

static inline const struct cpa *cpa_outer(const struct cpa *cpa)
{
    return (const struct cpa *)cpa->base.followed;
}

static inline const struct cpa *cpa_inner(const struct cpa *cpa)
{
    return (const struct cpa *)cpa->base.follower;
}

static inline int16_t *cpa_leaders_at(const struct cpa *cpa, uint64_t sample)
{
    const size_t place = sample / LEADER_SAMPLES - cpa->base.arrays.samples.begin / LEADER_SAMPLES;
    return cpa->leaders + place * cpa->base.arrays.rows / CURVES_PER_BYTE;
}

static inline void cpa_note_leader(struct cpa *cpa, struct range samples, size_t attack, int leader)
{
    for (size_t i = 0; i < range_piece_count(samples, LEADER_SAMPLES); i++)
        cpa_leaders_at(cpa, samples.begin)[i * cpa->attack_count + attack] = (int16_t)leader;
}

static inline size_t cpa_leader_bytes(const struct cpa *cpa, struct range samples)
{
    return range_piece_count(samples, LEADER_SAMPLES) * cpa->base.arrays.rows / CURVES_PER_BYTE *
           sizeof *cpa->leaders;
}

/* Writes the untied best guesses to their places in `parts`; false if some byte has none. */
bool cpa_winners(const struct cpa *cpa, bool so_far, uint8_t *parts);
/* The most traces that share one value of the attack's text byte. */
uint64_t cpa_largest_class(const struct cpa *cpa, const struct byte_attack *attack);

bool cpa_open(struct analysis *analysis, struct error *error);
void cpa_close(struct analysis *analysis);
bool cpa_conclude(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                  struct error *error);
