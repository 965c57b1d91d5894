/* All that is done to the traces between the file and the analyses and exports. */
#pragma once

#include "base/monitor.h"
#include "preprocess/config.h"
#include "state/config.h"

struct preprocess_config {
    const struct input_config *input;
    const struct filter_config *filter;
    const struct align_config *align;
    bool widens; /* 32-bit integers into float64 */
};

struct preprocess;

/* Checks the settings and puts the filter in place. Reads no traces. Close it after the input. */
struct preprocess *preprocess_open(const struct preprocess_config *config, struct input *input,
                                   struct error *error);
void preprocess_close(struct preprocess *preprocess);
/* How many passes over the traces `preprocess_run` takes. Any of them changes the input. */
unsigned preprocess_passes(const struct preprocess *preprocess);

struct preprocess_run {
    const struct state_config *state;
    unsigned threads;
    const char *folder; /* for filter.npz and align.npz; NULL for none */
    struct monitor *monitor;
    struct warnings *warnings;
};

/* Adds "filter" and "align" to the result's "results" and "stages", and sets "resumed" if it did.
 */
bool preprocess_run(struct preprocess *preprocess, const struct preprocess_run *run, json_t *result,
                    struct error *error);
