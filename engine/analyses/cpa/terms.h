/* The predictions' side of the correlation, from the classes that the traces really fell in. */
#pragma once

#include "analyses/cpa/model.h"
#include "pass/selection.h"

/* How many traces have each text byte and partner byte. */
struct pair_counts {
    uint32_t of[CLASSES][CLASSES];
};

struct terms_request {
    const struct predictor *predictor;
    const struct class_table *tables; /* the predictor's */
    const struct pair_counts *pairs;  /* for a predictor with several tables */
    size_t guess_count;
    double sign; /* -1 to search for -r */
};

/* Fills in all but `either_sign`; `tables` is the room for what the terms point to. */
void make_model_terms(const struct terms_request *request, struct table_terms *tables,
                      struct model_terms *terms);
