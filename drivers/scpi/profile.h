/* The commands that run one kind of oscilloscope. jobs/spec reads them from a file. */
#pragma once

#include <jansson.h>

#include "base/names.h"
#include "traces/sliced.h"

#define SAMPLES_PLACEHOLDER "{samples}"
#define MAX_COMMAND_LENGTH 1000

enum profile_key {
    PROFILE_IDENTITY,
    PROFILE_SETUP,
    PROFILE_ERRORS,
    PROFILE_ARM,
    PROFILE_ARMED,
    PROFILE_ARMED_ANSWER,
    PROFILE_DONE,
    PROFILE_DONE_ANSWER,
    PROFILE_FETCH,
    PROFILE_DATA,
    PROFILE_TYPE,
    PROFILE_LOWEST,
    PROFILE_HIGHEST,
    PROFILE_SCALE,
    PROFILE_ZERO_CODE,
    PROFILE_OFFSET,
    PROFILE_KEYS,
};

extern const char *const profile_key_names[PROFILE_KEYS];

struct scpi_profile {
    struct names values[PROFILE_KEYS]; /* in the file's order */
    struct stored_type stored;
    int32_t lowest, highest;
};

/* A new object with each key that has values. */
json_t *scpi_profile_to_json(const struct scpi_profile *profile);
void scpi_profile_free(struct scpi_profile *profile);
