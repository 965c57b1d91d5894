#include "analyses/cpa/terms.h"

#include <math.h>

#define LARGEST_EXACT_PREDICTION 8

/* Two passes over the classes, for any real predictions. */
static void sum_directly(const struct predictor *predictor, struct model_terms *terms,
                         double spreads[CLASSES])
{
    const double *counts = terms->tables[0].counts;
    size_t occupied = 0;
    while (counts[occupied] == 0)
        occupied++;
    for (size_t guess = 0; guess < CLASSES; guess++) {
        double predictions[CLASSES];
        predictor_of_guess(predictor, guess, predictions);
        /* Measured from one that occurs, predictions that never vary give exactly 0. */
        const double origin = predictions[occupied];
        double sum = 0;
        double squares = 0;
        for (size_t v = 0; v < CLASSES; v++)
            sum += counts[v] * (predictions[v] - origin);
        for (size_t v = 0; v < CLASSES; v++) {
            double deviation = predictions[v] - origin - sum / terms->traces;
            squares += counts[v] * deviation * deviation;
        }
        terms->sum[guess] = sum + terms->traces * origin;
        spreads[guess] = terms->traces * squares;
    }
}

static void transform(const double values[CLASSES], double factor, double spectrum[CLASSES])
{
    for (size_t v = 0; v < CLASSES; v++)
        spectrum[v] = values[v] * factor;
    walsh_hadamard(spectrum);
}

/* For every g, the sums over v of counts[v] * f[v ^ g] and of counts[v] * f[v ^ g]^2. Counts total
 * under 2^32 and f^2 is at most 2^6, so no term on the way needs more than 32 + 6 + 8 + 4 bits. */
struct convolver {
    double spectrum[CLASSES], square_spectrum[CLASSES];
};

static void convolver_init(struct convolver *convolver, const double f[CLASSES])
{
    double squares[CLASSES];
    for (size_t v = 0; v < CLASSES; v++)
        squares[v] = f[v] * f[v];
    transform(f, 1.0 / CLASSES, convolver->spectrum);
    transform(squares, 1.0 / CLASSES, convolver->square_spectrum);
}

static void convolve(const struct convolver *convolver, const double counts[CLASSES],
                     double sums[CLASSES], double squares[CLASSES])
{
    transform(counts, 1, sums);
    for (size_t v = 0; v < CLASSES; v++) {
        squares[v] = sums[v] * convolver->square_spectrum[v];
        sums[v] *= convolver->spectrum[v];
    }
    walsh_hadamard(sums);
    walsh_hadamard(squares);
}

/* In each class v, convolving the partners' counts with the weight gives the sums for every value
 * x at once; a guess then picks x = S[v ^ g], whose bits the predictor's further tables hold. */
static void sum_distances(const struct predictor *predictor, const struct pair_counts *pairs,
                          double sums[CLASSES], double squares[CLASSES])
{
    double weights[CLASSES];
    unsigned outputs[CLASSES] = {0};
    for (unsigned v = 0; v < CLASSES; v++) {
        weights[v] = __builtin_popcount(v);
        sums[v] = squares[v] = 0;
        for (unsigned bit = 0; bit < 8; bit++)
            outputs[v] |= (unsigned)(predictor->values[1 + bit][v] < 0) << bit;
    }
    struct convolver convolver;
    convolver_init(&convolver, weights);
    for (size_t v = 0; v < CLASSES; v++) {
        double counts[CLASSES];
        double class_sums[CLASSES];
        double class_squares[CLASSES];
        for (size_t partner = 0; partner < CLASSES; partner++)
            counts[partner] = pairs->of[v][partner];
        convolve(&convolver, counts, class_sums, class_squares);
        for (size_t guess = 0; guess < CLASSES; guess++) {
            sums[guess] += class_sums[outputs[v ^ guess]];
            squares[guess] += class_squares[outputs[v ^ guess]];
        }
    }
}

static void sum_exactly(const struct terms_request *request, struct model_terms *terms,
                        double spreads[CLASSES])
{
    double squares[CLASSES];
    if (request->predictor->table_count > 1) {
        sum_distances(request->predictor, request->pairs, terms->sum, squares);
    } else {
        struct convolver convolver;
        convolver_init(&convolver, request->predictor->values[0]);
        convolve(&convolver, terms->tables[0].counts, terms->sum, squares);
    }
    for (size_t guess = 0; guess < CLASSES; guess++) {
        int128 sum = (int64_t)terms->sum[guess];
        spreads[guess] =
            (double)((int128)(int64_t)terms->traces * (int64_t)squares[guess] - sum * sum);
    }
}

static bool has_small_whole_values(const struct predictor *predictor)
{
    for (size_t v = 0; v < CLASSES; v++) {
        double value = predictor->values[0][v];
        if (fabs(value) > LARGEST_EXACT_PREDICTION || value != floor(value))
            return false;
    }
    return !predictor->matrix;
}

void make_model_terms(const struct terms_request *request, struct table_terms *tables,
                      struct model_terms *terms)
{
    const struct predictor *predictor = request->predictor;
    *terms = (struct model_terms){
        .table_count = predictor->table_count, .tables = tables, .matrix = predictor->matrix};
    for (size_t table = 0; table < predictor->table_count; table++) {
        transform(predictor->values[table], 1.0 / CLASSES, tables[table].spectrum);
        for (size_t v = 0; v < CLASSES; v++)
            tables[table].counts[v] = (double)request->tables[table].counts[v];
    }
    for (size_t v = 0; v < CLASSES; v++)
        terms->traces += tables[0].counts[v];

    double spreads[CLASSES]; /* n * Smm - Sm^2 */
    if (has_small_whole_values(predictor))
        sum_exactly(request, terms, spreads);
    else
        sum_directly(predictor, terms, spreads);
    for (size_t guess = 0; guess < CLASSES; guess++) {
        bool defined = guess < request->guess_count && spreads[guess] > 0;
        terms->scale[guess] = defined ? request->sign / sqrt(spreads[guess]) : NAN;
    }
}
