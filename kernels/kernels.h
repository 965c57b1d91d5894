/* The table of CPU kernels: complete in scalar C, then overwritten per instruction set. */
#pragma once

#include "correlation.h"
#include "key_trial.h"
#include "tile.h"

enum isa {
    ISA_SCALAR,
    ISA_AVX2,
    ISA_AVX512,
    ISA_COUNT,
};

#define SLIDING_SLACK 64

struct kernels {
    enum isa isa;
    /* Continues a CRC32C (Castagnoli); start with 0. */
    uint32_t (*crc32c)(uint32_t crc, const void *data, size_t size);
    /* The index of the first key that fits either pair of texts, or `count`. */
    size_t (*find_aes_key)(const struct key_trial *trial, const trial_key *keys, size_t count);

    /* False if a float is off the grid; the lanes then hold nothing of use. */
    bool (*pack[PACKING_COUNT])(const struct pack_request *request);

    /* These overwrite `out`. The list is not empty. */
    void (*moments_i16)(const void *tile, const struct row_list *list, struct integer_moments *out);
    void (*moments_i32)(const void *tile, const struct row_list *list, struct integer_moments *out);
    void (*moments_f32)(const void *tile, const struct row_list *list, const double *centre,
                        struct float_moments *out);
    void (*moments_f64)(const void *tile, const struct row_list *list, const double *centre,
                        struct float_moments *out);

    /* These add each class's rows to its row of `cells`, which is CLASSES x lanes and 64-byte
     * aligned. The caller keeps the 32-bit cells from overflowing. */
    void (*class_sums_i16)(const void *tile, const struct class_order *order,
                           const struct lane_bounds *bounds, int32_t *cells);
    void (*class_sums_i32)(const void *tile, const struct class_order *order, int64_t *cells);
    void (*class_sums_f32)(const void *tile, const struct class_order *order, const double *centre,
                           double *cells);
    void (*class_sums_f64)(const void *tile, const struct class_order *order, const double *centre,
                           double *cells);

    /* These add to a power table; see power_table.h. */
    void (*powers_i16)(const void *tile, const struct row_list *list, int32_t *cells);
    void (*powers_f32)(const void *tile, const struct row_list *list, const double *centre,
                       double *cells);
    void (*powers_f64)(const void *tile, const struct row_list *list, const double *centre,
                       double *cells);

    /* For j below `count`, out[j] = the sum over i below `length` of weights[i] * values[j + i], or
     * of |pattern[i] - values[j + i]|. `values` and `out` have SLIDING_SLACK more entries, and no
     * difference passes `span`, which is at most 32,767. */
    void (*correlate)(const double *values, const double *weights, size_t length, size_t count,
                      double *out);
    void (*distances_f64)(const double *values, const double *pattern, size_t length, size_t count,
                          double *out);
    void (*distances_i16)(const int16_t *values, const int16_t *pattern, size_t length,
                          size_t count, unsigned span, double *out);
    /* out[row][lane] = factors[row] * tile[row][lane], for a tile of doubles. */
    void (*scale_rows)(const double *tile, const double *factors, size_t rows, double *out);

    /* Offers every lane to every guess's peak, given the cells of each of the model's tables.
     * `tops` is NULL, or starts from zeros. */
    void (*find_peaks)(const struct class_cells *cells, const struct lane_terms *terms,
                       const struct model_terms *model, struct peaks *peaks,
                       struct lane_tops *tops);
    /* A_g of one guess, by the direct sum: out[lane] = sum of predictions[v] * D_v. */
    void (*weigh_classes)(const struct class_cells *cells, const double *shift,
                          const double *counts, const double *predictions, double *out);
};

const char *isa_name(enum isa isa); /* "scalar", "avx2", "avx512" */
/* Why this build or this processor cannot run the instruction set, or NULL if it can. */
const char *isa_obstacle(enum isa isa);

/* NULL if there is an obstacle. */
const struct kernels *kernels_for(enum isa isa);
const struct kernels *kernels_best(void);
