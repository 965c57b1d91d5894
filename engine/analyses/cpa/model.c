#include "analyses/cpa/model.h"

#include <math.h>

#include "backend/columns.h"

static unsigned weight(uint8_t value)
{
    return (unsigned)__builtin_popcount(value);
}

static unsigned sbox_weight(uint8_t value)
{
    return weight(aes_sbox[value]);
}

static unsigned sbox_low_bit(uint8_t value)
{
    return aes_sbox[value] & 1U;
}

static unsigned sbox_high_bit(uint8_t value)
{
    return aes_sbox[value] >> 7U;
}

static unsigned inverse_sbox_weight(uint8_t value)
{
    return weight(aes_inverse_sbox[value]);
}

const struct model *model_for(enum cpa_model model)
{
    static const struct model models[] = {
        [MODEL_SBOX_HW] = {"plaintext", 0, sbox_weight},
        [MODEL_SBOX_LSB] = {"plaintext", 0, sbox_low_bit},
        [MODEL_SBOX_MSB] = {"plaintext", 0, sbox_high_bit},
        [MODEL_PTKEY_HW] = {"plaintext", 0, weight},
        [MODEL_INVSBOX_HW] = {"ciphertext", AES128_ROUNDS, inverse_sbox_weight},
        [MODEL_LASTROUND_HW] = {"ciphertext", AES128_ROUNDS, inverse_sbox_weight},
    };
    return &models[model];
}

/* The sum over v of f[v ^ g] * counts[v], for every g. Counts total under 2^32 and f is at most
 * 2^6, so no term on the way passes 2^(32 + 6 + 8 + 4): it is exact. */
static void convolve(const double spectrum[CLASSES], const double count_spectrum[CLASSES],
                     double out[CLASSES])
{
    for (size_t v = 0; v < CLASSES; v++)
        out[v] = spectrum[v] * count_spectrum[v];
    walsh_hadamard(out);
}

void model_make_terms(const struct model *model, const uint64_t counts[CLASSES], double sign,
                      struct model_terms *terms)
{
    double count_spectrum[CLASSES];
    double square_spectrum[CLASSES];
    double squares[CLASSES];
    terms->traces = 0;
    for (size_t v = 0; v < CLASSES; v++) {
        double prediction = model->predict((uint8_t)v);
        count_spectrum[v] = terms->counts[v] = (double)counts[v];
        terms->traces += terms->counts[v];
        terms->spectrum[v] = prediction / CLASSES;
        square_spectrum[v] = prediction * prediction / CLASSES;
    }
    walsh_hadamard(count_spectrum);
    walsh_hadamard(terms->spectrum);
    walsh_hadamard(square_spectrum);
    convolve(terms->spectrum, count_spectrum, terms->sum);
    convolve(square_spectrum, count_spectrum, squares);
    for (size_t guess = 0; guess < CLASSES; guess++) {
        int128 sum = (int64_t)terms->sum[guess];
        int128 spread = (int128)(int64_t)terms->traces * (int64_t)squares[guess] - sum * sum;
        terms->scale[guess] = spread > 0 ? sign / sqrt((double)spread) : NAN;
    }
}
