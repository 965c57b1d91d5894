/* A job's input as it will be once a capture has made it. */
#pragma once

#include "capture.h"
#include "traces/input.h"

/* Like input_open, but the result serves for checking and planning only. */
bool preview_input(struct input *input, const struct input_config *config,
                   const struct capture_config *capture, struct warnings *warnings,
                   struct error *error);
