/* The traces that pass one `where`, and the sums wanted of them. Analyses with the same condition
 * share a selection, and those on the same field byte share its class table. */
#pragma once

#include "backend/backend.h"
#include "pass/grouping.h"
#include "traces/where.h"

#define MAX_CLASS_TABLES 1024
#define NO_PARTNER SIZE_MAX
#define NOTED_TRACES 16

struct class_table {
    const struct field *field;
    size_t byte;
    /* With a partner, eight tables follow that take only the traces in which that byte of the field
     * has bit 0, 1, ... 7 set. They have the same partner, and a mask. */
    size_t partner;
    uint8_t partner_mask;
    uint64_t counts[CLASSES]; /* of the traces so far in this panel */
};

struct selection {
    const char *condition; /* NULL: every trace of the input */
    char *setting;         /* where the job gave it */
    struct where *where;
    struct range samples;
    /* A part of another selection takes those of its traces that the grouping puts in one cell. */
    const struct grouping *grouping;
    unsigned cell;
    bool holds_powers; /* its only table has no field, and counts every trace in class 0 */

    size_t table_count;
    struct class_table *tables;
    struct range table_samples[MAX_CLASS_TABLES];

    uint64_t traces; /* so far in this panel */
    uint64_t first_traces[NOTED_TRACES];

    struct sums *sums;
    struct slice_index *slices; /* of the current batch */
    struct class_order *orders;
};

/* Working memory for one thread that indexes slices. */
struct index_scratch {
    struct read_scratch read;
    struct buffer bytes;
};

bool selection_init(struct selection *selection, const char *condition, const char *section,
                    const struct trace_set *set, struct error *error);
/* Frees what only the pass needs; the counts stay. */
void selection_end_pass(struct selection *selection);
void selection_free(struct selection *selection);

/* What an analysis asks for, before the pass. */
void selection_want_moments(struct selection *selection, struct range samples);
bool selection_want_powers(struct selection *selection, struct range samples, struct error *error);
bool selection_want_classes(struct selection *selection, const struct field *field, size_t byte,
                            size_t partner, struct range samples, size_t *table,
                            struct error *error);

struct sums_shape selection_shape(const struct selection *selection);
uint64_t selection_bytes_per_slice(const struct selection *selection);
bool selection_reserve_slices(struct selection *selection, size_t count, struct error *error);

/* Lists and sorts the slice's rows, among those that the input keeps. Thread-safe per slice. */
bool selection_index_slice(struct selection *selection, size_t slice, struct range rows,
                           const bool *input_keeps, struct index_scratch *scratch,
                           struct error *error);
void selection_reset_counts(struct selection *selection);
void selection_count_slice(struct selection *selection, size_t slice, struct range rows);
