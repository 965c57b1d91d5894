/* The one line on stderr that shows how far the work is, if stderr is a terminal. */
#pragma once

#include "base/monitor.h"

void progress_attach(struct monitor *monitor);
/* Takes the line off the screen, before anything else is printed. */
void progress_clear(void);
