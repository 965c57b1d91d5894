/* For formats that are a folder of files. */
#pragma once

#include "harness.h"

/* Cuts the bytes at each "<next>", writes the pieces to these files of a scratch folder, and reads
 * that as an input. The list ends in NULL, and a name has at most one slash. */
void fuzz_folder(const char *const *files, const uint8_t *data, size_t size);
