/* [filter] reject: traces whose mean or standard deviation is far from the others'. */
#pragma once

#include "preprocess/survey.h"

/* Leaves each trace's mean and deviation in `notes`, and sets `rejected`, a bit for each trace of
 * the set, beyond `limit` robust standard deviations. */
bool outliers_find(struct survey_setting *setting, double limit, survey_note *notes,
                   uint8_t *rejected, struct error *error);
