/* [align]: each trace moved by whole samples, to where a window matches a reference trace best. */
#pragma once

#include "preprocess/config.h"
#include "preprocess/survey.h"

/* In columns. A trace's column c + shift becomes its column c. */
struct alignment {
    uint64_t reference;
    struct range window, stretch; /* the second: the window with all its shifts */
    int64_t least, most;          /* of the accepted traces' shifts */
};

/* Checks the settings, against the columns that are `valid`. */
bool align_open(struct alignment *alignment, const struct align_config *config,
                const struct input *input, struct range valid, struct error *error);
/* Leaves each trace's shift and correlation in `notes`, which must outlive the input. Adds to the
 * input's rejects, moves its traces, and narrows *valid to what every accepted one has. */
bool align_run(struct alignment *alignment, const struct align_config *config, struct input *input,
               struct survey_setting *setting, survey_note *notes, struct range *valid,
               struct error *error);
