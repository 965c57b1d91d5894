/* The file of SCPI commands that capture.profile names. docs/hardware.md lists its keys. */
#pragma once

#include "scpi/profile.h"

/* Release it with scpi_profile_free. */
struct scpi_profile *profile_file_read(const char *path, struct error *error);
