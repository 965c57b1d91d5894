/* How a pass cuts up its data to suit the file, the threads and the memory budget.
 *
 * Panels of samples are the outer loop and batches of traces the inner one. Rows are cut at the
 * multiples of batch_rows and slice_rows, and reads at those of piece_rows and piece_samples. */
#pragma once

#include "pass/encoding.h"
#include "pass/selection.h"
#include "state/config.h"

struct plan_request {
    const struct input *input;
    const struct backend *backend;
    const struct selection *selections;
    size_t selection_count;
    uint64_t fixed_bytes, bytes_per_sample; /* of the analyses, and whatever else */
    struct shard shard;
    unsigned threads;
    uint64_t budget;
    /* Where narrow panels cost no extra seeking, keep to this much of it if that can be done. */
    uint64_t modest_budget;
};

struct plan {
    struct encoding encoding;
    struct range traces, samples;
    uint64_t panel_origin, panel_samples;
    uint64_t batch_rows, slice_rows;
    uint64_t piece_rows, piece_samples;
    /* Where the file is cut by columns, each thread reads and sums a section this wide by itself,
     * inside its own cache. 0: the threads first read a whole batch together, then sum it. */
    uint64_t section_samples;
    unsigned replicas; /* of the sums, where there are fewer strips or sections than threads */
    uint64_t memory;   /* the whole process's, at most */
};

bool plan_make(struct plan *plan, const struct plan_request *request, struct encoding encoding,
               struct error *error);

/* How often a pass reads each of the file's blocks, for want of room to hold one. */
uint64_t plan_block_reads(const struct plan *plan, const struct array *traces);

size_t plan_panel_count(const struct plan *plan);
/* From that sample to the end of the panel that holds it. */
struct range plan_panel_from(const struct plan *plan, uint64_t sample);
struct sums_shape plan_sums_shape(const struct plan *plan, const struct selection *selection);
