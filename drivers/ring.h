/* The bounded buffer between the thread that acquires traces and the one that stores them. */
#pragma once

#include "driver.h"

struct ring;

struct ring *ring_create(const struct capture_config *config, const struct capture_format *format,
                         uint64_t first_trace, struct error *error);
void ring_destroy(struct ring *ring);

/* For the acquiring side. Waits for free rows, which keep what it left in them last time. Each has
 * a place for the tally up to and with its trace. False once the ring is closed. */
bool ring_reserve(struct ring *ring, struct capture_batch *batch, struct tally **tallies);
/* Hands over the rows up to tally->traces. */
void ring_publish(struct ring *ring, const struct tally *tally);
/* No more rows will be published. */
void ring_finish(struct ring *ring);

/* For the storing side. Frees the rows that it took last, then waits a moment for more, so it may
 * give none. The tally is the one that goes with the rows so far. False after the last. */
bool ring_take(struct ring *ring, struct capture_batch *batch, struct tally *tally);
/* No more rows will be reserved. */
void ring_close(struct ring *ring);
