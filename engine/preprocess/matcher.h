/* Finds where in a stretch of one trace a pattern fits best. */
#pragma once

#include "preprocess/config.h"
#include "preprocess/survey.h"

struct matcher;

/* The stretch has `places` - 1 values more than the pattern, and place `home` is no shift. */
struct matcher *matcher_create(const void *pattern, enum value_type type, size_t length,
                               size_t places, size_t home, enum align_method method,
                               unsigned threads, struct error *error);
void matcher_free(struct matcher *matcher);

/* A survey's `measure`, on a matcher. Notes the shift, the smallest of equals, and the correlation
 * with the pattern there, which is NaN if the stretch is not finite. */
void matcher_measure(void *context, const void *stretch, unsigned worker, survey_note note);
