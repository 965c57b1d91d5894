/* What a capture will store, and whether it may: all that is settled before a device is opened. */
#pragma once

#include "driver.h"

/* What earlier runs have left at the capture's path. */
struct capture_past {
    struct tally tally;
    uint64_t seed; /* to go on with: the job's, or else the store's, or else a random one */
};

/* As capture_check. */
bool capture_survey(const struct capture_config *config, struct capture_past *past,
                    struct error *error);
/* On the disk of an existing path; UINT64_MAX if its file system does not say. */
uint64_t capture_free_bytes(const char *path);

bool capture_has_texts(const struct capture_config *config);
struct capture_format capture_format_of(const struct capture_config *config);
/* One trace with its fields, uncompressed. */
uint64_t capture_row_bytes(const struct capture_config *config);
/* A new object: the settings that go into the store's provenance. */
json_t *capture_record(const struct capture_config *config, struct error *error);
