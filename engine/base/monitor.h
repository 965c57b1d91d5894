/* How long work reports progress and learns that it should stop. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

#define PROGRESS_ENDLESS UINT64_MAX /* as the total */

struct progress {
    const char *stage; /* "capture", "analyse", "verify" */
    const char *unit;  /* "traces" */
    uint64_t done, total;
};

/* Zero-initialised, it shows nothing and never stops. */
struct monitor {
    /* Called from one thread at a time, perhaps very often. */
    void (*show)(void *context, const struct progress *progress);
    void *context;
    /* Optional. How an analysis stands so far, now and then, from the thread that runs the job. */
    void (*show_standings)(const char *section, json_t *standings);
    double next_standings;  /* on the clock; 0 until a pass has begun */
    atomic_int stop_signal; /* set by a signal handler */
};

void monitor_show(struct monitor *monitor, struct progress progress);
/* Fails with ERROR_STOPPED once a signal has come. Any thread may call it. */
bool monitor_check(struct monitor *monitor, struct error *error);
/* Shows the progress, then does the same. */
bool monitor_step(struct monitor *monitor, struct progress progress, struct error *error);
