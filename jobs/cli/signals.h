#pragma once

#include "base/monitor.h"

/* The process's monitor, with the progress line. From the first call on, SIGINT, SIGTERM and SIGHUP
 * ask it to stop, and a second signal ends the process at once. */
struct monitor *watch_signals(void);
/* The signal that asked for a stop, or 0. */
int stop_signal(void);
