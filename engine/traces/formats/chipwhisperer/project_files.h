/* Where the files of a ChipWhisperer project are. */
#pragma once

#include "traces/bytes/container.h"
#include "traces/formats/format.h"

/* The folder or the ZIP archive that the location names, or else the folder of the file that it
 * names. Then `*named` is that file's own name, and otherwise NULL. */
struct container *project_files_open(const struct location *location, const char **named,
                                     struct error *error);
/* For recognising: NULL unless the file is a folder or a sound ZIP archive. */
struct container *project_files_peek(const struct file_start *file);
