/* What fuzz targets share. A target is one fuzz_NAME.c that defines this function. */
#pragma once

#include "traces/formats/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Puts the bytes in a file in memory and returns its path, which holds until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* Reads the first and the last few rows. Errors are fine; only the sanitizers judge. */
void fuzz_read_array(struct array *array);
/* Opens the input and reads its traces and fields likewise. */
void fuzz_input(const struct input_config *config);
/* Reads the bytes with this format alone, as traces and as a field. */
void fuzz_format(const struct format *format, const uint8_t *data, size_t size);
