/* The loop of attempts, on a thread of its own: it chooses the texts, has the driver try them,
 * checks the answers and counts what is lost. */
#pragma once

#include <pthread.h>

#include "ring.h"

/* Zero-initialise to begin. */
struct acquisition {
    struct driver_context context;
    const struct driver *driver;
    void *device;
    struct capture_format format;
    struct ring *ring; /* where the traces come out */

    pthread_t thread;
    bool is_running;
    struct tally tally;
    uint64_t texts_chosen; /* up to this trace */
    uint64_t failures_in_a_row;
    struct aes128 aes; /* for the last key that was checked */
    struct error failure;
};

/* Opens the device. The configuration must outlive the acquisition. */
bool acquisition_open(struct acquisition *acquisition, const struct capture_config *config,
                      unsigned threads, struct error *error);
bool acquisition_start(struct acquisition *acquisition, uint64_t first_trace, struct error *error);
/* Makes it end soon. What it has acquired still comes out of the ring. */
void acquisition_stop(struct acquisition *acquisition);
/* Stops it, and releases all but the tally. Fails if it had ended early by itself. */
bool acquisition_close(struct acquisition *acquisition, struct error *error);
