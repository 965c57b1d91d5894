/* The Lite's two clocks: a generator for the target, and the ADC's multiple of it. */
#pragma once

#include "scope.h"

bool lite_clock_check(const struct hardware_config *hardware, struct error *error);
/* As near to the job's as the generator gets. */
double lite_clock_hz(const struct hardware_config *hardware);
uint64_t lite_samples_per_clock(const struct hardware_config *hardware);

bool lite_clock_start(struct scope *scope, struct fault *fault);
/* Whether both still run. */
bool lite_clock_is_locked(struct scope *scope, bool *is_locked, struct fault *fault);
