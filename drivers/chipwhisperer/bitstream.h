/* The configuration of the Lite's FPGA, which is lost with its power. */
#pragma once

#include "scope.h"

/* Whether the bytes are a whole .bit file for the Lite's FPGA. */
bool bitstream_is_for_lite(const uint8_t *file, size_t size);
/* The same of a .bit file, or of a ZIP archive with the vendor's name for it inside. */
bool bitstream_check(const char *path, struct error *error);

/* Loads the job's bitstream. Without one, an empty FPGA gets that of an installed chipwhisperer
 * package. */
bool bitstream_load(struct scope *scope, struct fault *fault);
