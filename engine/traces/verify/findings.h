/* What the checks find, on its way into the report that verify.h describes. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/range.h"

#define LISTED_RANGES 100

struct findings {
    const char *path;
    json_t *problems; /* damage */
    json_t *notes;    /* what may well be intended */
};

/* The traces that have one symptom. Zero-initialise to begin. */
struct row_tally {
    uint64_t count;
    struct range ranges[LISTED_RANGES];
    size_t range_count;
};

/* In ascending order. */
void tally_row(struct row_tally *tally, uint64_t row);

struct diagnosis {
    const char *kind, *symptom, *advice;
    bool may_be_intended;
};

/* Adds "PATH: SYMPTOM in 3 traces (5, 7:9); ADVICE", unless there are none. */
bool report_rows(struct findings *findings, struct diagnosis diagnosis,
                 const struct row_tally *tally, struct error *error);
