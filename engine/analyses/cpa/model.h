/* Leakage models: what a device is thought to leak, given a text byte and a guess. */
#pragma once

#include "analyses/config.h"
#include "correlation.h"

enum leak {
    LEAK_WEIGHT,
    LEAK_BIT,
    LEAK_VALUE,
    LEAK_INPUT_WEIGHT,
    LEAK_SBOX_DISTANCE,     /* between the S-box's input and output */
    LEAK_REGISTER_DISTANCE, /* between the value and another byte of the text, its partner */
    LEAK_TABLE,
};

#define HIGHEST_BIT (-1)
#define CHOSEN_BIT (-2)

struct model {
    enum leak leak;
    bool from_ciphertext; /* through the inverse S-box, to the last round key */
    bool decrypts;
    int bit;
};

const struct model *model_for(enum cpa_model model);

/* A user's predictions, by text ^ guess or, if `is_full`, at text * 256 + guess. */
struct model_table {
    double *values;
    bool is_full;
};

/* Predictions for one attacked byte: the sum over its class tables of values[table][v ^ guess], for
 * a trace in class v of that table. A full table has `matrix` instead. */
struct predictor {
    size_t table_count;
    double values[MAX_MODEL_TABLES][CLASSES];
    const double *matrix;
};

struct predictor_request {
    const struct model *model;
    unsigned bit;
    const struct model_table *table;
    bool is_des;
    size_t part; /* picks DES's S-box */
};

void predictor_make(struct predictor *predictor, const struct predictor_request *request);
/* One guess's prediction for each class of each table: table_count x CLASSES. */
void predictor_of_guess(const struct predictor *predictor, size_t guess, double *predictions);

/* Which byte of the text a register distance pairs with this one. */
size_t model_partner(const struct model *model, size_t byte);
