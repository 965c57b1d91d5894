/* Traces that are computed row by row from others, as they are read. */
#pragma once

#include "traces/input.h"

struct stage;

struct stage_ops {
    /* The source's columns that these rows and columns are made from. */
    struct range (*needs)(const struct stage *stage, struct range rows, struct range columns);
    /* `row` holds the source's `held` columns. `work` has room for `work_doubles` times as many
     * doubles, each run with SLIDING_SLACK to spare. */
    void (*make)(const struct stage *stage, uint64_t trace, const void *row, struct range held,
                 struct range columns, void *out, double *work);
    size_t work_doubles;
};

/* Each kind embeds this first in its own, from malloc. */
struct stage {
    struct array base;
    const struct stage_ops *ops;
    struct array *source;
    size_t depth; /* among the stages of one input */
    struct array_piece piece;
};

/* Puts the stage in place of the input's traces, which then own it. `margin` is the most columns
 * that a read takes of the source beyond its own. */
void stage_insert(struct stage *stage, const struct stage_ops *ops, struct input *input,
                  enum value_type type, uint64_t step, uint64_t margin);
