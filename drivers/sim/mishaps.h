/* What goes wrong in the simulator on request: faults by chance, and a clock that does not wait. */
#pragma once

#include "driver.h"
#include "random.h"

#define NO_MISHAP SIM_FAULTS

struct mishaps {
    const struct driver_context *context;
    struct random_stream chance;
    bool has_begun;
    double start;
    uint64_t attempts; /* that the clock has asked for, and that were made or overrun */
};

bool mishaps_check(const struct sim_config *sim, struct error *error);
json_t *mishaps_describe(const struct sim_config *sim);

/* Cuts the batch to the attempts that are due, and to the first that meets a fault. *last is that
 * fault, or NO_MISHAP. Fails only when the capture stops. */
bool mishaps_plan(struct mishaps *mishaps, struct capture_batch *batch, unsigned *last,
                  struct fault *fault);
