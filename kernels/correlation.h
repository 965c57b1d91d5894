/* From class sums to Pearson's r, for all 256 guesses of one key byte.
 *
 * With n traces, class counts n_v, class sums C_v and a model M, guess g predicts M[v ^ g], and
 *
 *     D_v = C_v - n_v * shift                      shift is near the mean, so D stays small
 *     A_g = sum over v of M[v ^ g] * D_v           = WHT(WHT(M) * WHT(D)) / 256
 *     r   = (n * A_g - Sm_g * residual) / sqrt((n * Smm_g - Sm_g^2) * (n * Sxx - Sx^2))
 *
 * where residual = Sx - n * shift. A model may be a sum of such terms, each with a class table of
 * its own; their spectra are added and transformed back once. Every variant does the same
 * operations in the same order, so that results agree to the last bit. */
#pragma once

#include "tile.h"

/* CLASSES rows of `lanes` sums, 64-byte aligned; `lanes` is a multiple of 8. */
struct class_cells {
    const int32_t *integers; /* one of these two is NULL */
    const double *reals;
    size_t lanes;
};

/* A NaN scale shuts a lane or a guess out. */
struct lane_terms {
    _Alignas(64) double shift[MAX_LANES];
    double residual[MAX_LANES];
    double scale[MAX_LANES]; /* 1 / sqrt(n * Sxx - Sx^2) */
    uint64_t first_sample;   /* of lane 0 */
};

#define MAX_MODEL_TABLES 9

struct table_terms {
    double counts[CLASSES];
    double spectrum[CLASSES]; /* WHT(M) / 256 */
};

struct model_terms {
    double traces;
    size_t table_count;
    const struct table_terms *tables;
    /* NULL, or any prediction for class v and guess g, at v * 256 + g. A_g then takes the direct
     * sum, over one table. */
    const double *matrix;
    double sum[CLASSES];   /* Sm_g */
    double scale[CLASSES]; /* 1 / sqrt(n * Smm_g - Sm_g^2), negated to search for -r */
    bool either_sign;      /* the score is |r| rather than r */
};

/* Each guess's best sample so far. A score of minus infinity means that there is none. */
struct peaks {
    double score[CLASSES], r[CLASSES];
    uint64_t sample[CLASSES];
};

/* The two largest |r| among all guesses in each lane, or 0. Whichever guess wins in the end, one of
 * them is the envelope of the others. */
struct lane_tops {
    _Alignas(64) double first[MAX_LANES];
    double second[MAX_LANES];
    double (*all)[MAX_LANES]; /* NULL, or where the r of every guess goes, 64-byte aligned */
};

static inline void offer_top(struct lane_tops *tops, size_t guess, size_t lane, double r)
{
    if (tops->all)
        tops->all[guess][lane] = r;
    const double size = r < 0 ? -r : r;
    if (size > tops->second[lane]) {
        tops->second[lane] = size > tops->first[lane] ? tops->first[lane] : size;
        tops->first[lane] = size > tops->first[lane] ? size : tops->first[lane];
    }
}

/* The lowest sample wins a tie, so the order of the offers does not matter. */
static inline void offer_peak(struct peaks *peaks, size_t guess, double score, double r,
                              uint64_t sample)
{
    if (score > peaks->score[guess] ||
        (score == peaks->score[guess] && sample < peaks->sample[guess])) {
        peaks->score[guess] = score;
        peaks->r[guess] = r;
        peaks->sample[guess] = sample;
    }
}

/* The formula above, given A_g. */
static inline double correlation_of(double weighted, const struct model_terms *model, size_t guess,
                                    const struct lane_terms *terms, size_t lane)
{
    return (model->traces * weighted - model->sum[guess] * terms->residual[lane]) *
           model->scale[guess] * terms->scale[lane];
}

/* In place and unnormalised. */
void walsh_hadamard(double values[CLASSES]);
