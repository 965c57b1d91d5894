/* The one line on stderr that shows how far the work is, if stderr is a terminal. */
#pragma once

#include "base/monitor.h"
#include <jansson.h>

void progress_attach(struct monitor *monitor);
/* Takes the line off the screen, before anything else is printed. */
void progress_clear(void);

/* Before attaching: also keeps it in this file, unless that is NULL. The outcome replaces it. */
bool progress_keep_in_file(const char *path, struct error *error);
void progress_write_outcome(const json_t *document, int exit_status);
