/* Made-up traces for any back end to sum: the input of self-tests and of measurements. */
#pragma once

#include "backend/backend.h"
#include "base/memory.h"

#define TRIAL_MAX_TABLES 16

/* The caller sets the first group, and zeroes the rest. */
struct trial {
    enum lane_type type;
    bool powers;  /* its one table is a power table */
    bool awkward; /* with extremes, NaN, ragged ends, skipped rows, a crowded class, and each kind
                     of model */
    size_t rows, slices, strips, tables;
    size_t rounds; /* times that the slices are added */

    struct range panel, windows[TRIAL_MAX_TABLES];
    uint64_t traces;
    struct buffer tiles;
    struct slice_index *indexes;
    struct class_order *orders;
    struct model_terms *models;
    struct table_terms *terms;
    double *matrix;
};

/* What a closed panel says, for each table. */
struct trial_answers {
    struct peaks peaks[TRIAL_MAX_TABLES];
    double *curves; /* two for each table, each as long as the panel */
};

/* Close it even if this fails. */
bool trial_open(struct trial *trial, struct error *error);
void trial_close(struct trial *trial);

struct sums_shape trial_shape(const struct trial *trial);
/* Leaves the sums closed. */
bool trial_sum(const struct trial *trial, struct sums *sums, struct error *error);
/* To free() with its curves, which are in the same block. */
struct trial_answers *trial_finish(const struct trial *trial, struct sums *sums,
                                   struct error *error);
