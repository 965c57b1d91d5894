/* Leakage models: a prediction for each value of text byte ^ guess. */
#pragma once

#include "analyses/config.h"
#include "correlation.h"

struct model {
    const char *field; /* the text that it starts from */
    unsigned round;    /* whose key it recovers */
    unsigned (*predict)(uint8_t text_xor_guess);
};

const struct model *model_for(enum cpa_model model);

/* The predictions' moments come from the real class counts. `sign` is -1 to search for -r. */
void model_make_terms(const struct model *model, const uint64_t counts[CLASSES], double sign,
                      struct model_terms *terms);
