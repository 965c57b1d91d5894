/* Small text files, as any editor saves them. */
#pragma once

#include "base/error.h"

/* The whole file with "\n" for every line end, in memory to free(). UTF-16 becomes UTF-8; other
 * bytes stay as they are, since paths need not be UTF-8. */
char *read_text_file(const char *path, size_t most_bytes, struct error *error);
