/* What an analysis found at each report point, as traces were added: a row of scores, of which each
 * is the best that any panel has given. */
#pragma once

#include "state/state_file.h"

#define MAX_REPORTS 10000

/* Zero-initialised, it has no report points. */
struct report_log {
    uint64_t every;
    size_t width, count, capacity;
    uint64_t *traces;
    double *scores; /* reports x width; minus infinity is no score */
};

/* The count of the first report after `traces`; UINT64_MAX if there are none. */
uint64_t next_report_point(uint64_t every, uint64_t traces);

struct analysis;

/* Makes room for the input's reports, with the last at the end of the traces, or refuses. */
bool report_log_open(struct report_log *log, struct analysis *analysis, uint64_t every,
                     size_t width, struct error *error);
void report_log_free(struct report_log *log);

/* Offers `count` scores to that report's row, from its column `first` on. */
void report_log_record(struct report_log *log, uint64_t traces, size_t first, const double *scores,
                       size_t count);

bool report_log_save(const struct report_log *log, struct state_writer *writer,
                     struct error *error);
bool report_log_load(struct report_log *log, struct state_reader *reader, bool grown,
                     struct error *error);
