/* Every guess's score at each report point, as traces are added. */
#pragma once

#include <jansson.h>

#include "analyses/cpa/ranking.h"
#include "traces/formats/npz_writer.h"

#define MAX_REPORTS 10000

/* Zero-initialised, it has no report points. */
struct convergence {
    uint64_t every;
    size_t bytes, count;
    uint64_t *traces;
    double (*scores)[CLASSES]; /* reports x bytes */
};

/* The count of the first report after `traces`; UINT64_MAX if there are none. */
uint64_t next_report_point(uint64_t every, uint64_t traces);
/* With the last, at the end of the traces. Stops counting above MAX_REPORTS. */
size_t count_report_points(uint64_t every, uint64_t traces);

bool convergence_init(struct convergence *convergence, uint64_t every, size_t reports, size_t bytes,
                      struct error *error);
void convergence_free(struct convergence *convergence);

/* Keeps the better of these scores and those that other panels gave at the same point. */
void convergence_record(struct convergence *convergence, uint64_t traces, size_t byte,
                        const double scores[CLASSES]);

/* The trace count from which the guess stays alone in first place, or 0 if it does not end there.
 */
uint64_t convergence_first_from(const struct convergence *convergence, size_t byte, int guess);

/* `known` has each byte's true guess, or is NULL. Each array's name starts with `prefix`. */
bool convergence_write(const struct convergence *convergence, const int *known, size_t guess_count,
                       const char *prefix, struct npz_writer *npz, struct error *error);
