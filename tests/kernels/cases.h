/* One case for each slot of the kernel table. A new variant of a slot inherits its case. */
#pragma once

#include "kernels.h"

/* Seeded input for every kernel. Seed 0 is a full tile of 10-bit samples, the one that is timed;
 * the others vary the range, the class sizes and the ragged edges. */
struct workload {
    _Alignas(64) int16_t i16[TILE_MAX_ROWS * MAX_LANES];
    int32_t i32[TILE_MAX_ROWS * MAX_LANES / 2];
    float f32[TILE_MAX_ROWS * MAX_LANES];
    double f64[TILE_MAX_ROWS * MAX_LANES];
    double centre[MAX_LANES];
    struct lane_terms terms;
    struct lane_bounds bounds;
    struct model_terms model;
    struct table_terms tables[MAX_MODEL_TABLES];
    struct row_list list;
    struct class_order order;
    size_t columns; /* of 64, for the packers */
};

/* Zeroed before a check, and compared byte for byte after it. */
struct outcome {
    union {
        _Alignas(64) char tile[TILE_MAX_ROWS * TILE_ROW_BYTES];
        int32_t cells_i32[CLASSES * MAX_LANES];
        int64_t cells_i64[CLASSES * MAX_LANES];
        double cells_f64[CLASSES * MAX_LANES];
        struct integer_moments integer_moments;
        struct float_moments float_moments;
        struct {
            struct peaks peaks;
            struct lane_tops tops;
        };
    };
    uint32_t value;
};

struct kernel_case {
    const char *name;
    void (*run)(const struct kernels *kernels, const struct workload *in, int variant,
                struct outcome *out);
    int variant;
    size_t samples; /* that one run takes, under seed 0 */
};

extern const struct kernel_case kernel_cases[];
extern const size_t kernel_case_count;

void fill_workload(struct workload *workload, uint64_t seed);
