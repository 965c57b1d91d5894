/* What a capture will store, and whether it may: all that is settled before a device is opened. */
#pragma once

#include "driver.h"

struct capture_format capture_format_of(const struct capture_config *config);
/* One trace with its fields, uncompressed. */
uint64_t capture_row_bytes(const struct capture_config *config);
/* A new object: the settings that go into the store's provenance. */
json_t *capture_record(const struct capture_config *config, struct error *error);
