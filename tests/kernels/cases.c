#include "kernels/cases.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "cipher/aes.h"
#include "support/unit.h"

#define TILE_SAMPLES(type) ((size_t)TILE_MAX_ROWS * TILE_ROW_BYTES / sizeof(type))
#define TRIAL_KEYS 1024
#define PATTERN 500
#define SLIDING_STEPS ((size_t)PATTERN * TILE_MAX_ROWS / 16)
#define GRID ((struct grid){.step = 1.0 / 1024, .origin = -0.5})

static void fill_samples(struct workload *w, uint64_t seed, uint64_t *random)
{
    /* Spans on both sides of each switch between runs, at both ends of the type. */
    static const int32_t lows[] = {0, INT16_MIN, INT16_MAX - 4095, -100, INT16_MIN, 0, INT16_MAX};
    static const int32_t spans[] = {1023, 65535, 4095, 8191, 0, 8192, 0};
    int32_t low = lows[seed % COUNT_OF(lows)];
    int32_t span = spans[seed % COUNT_OF(spans)];
    for (size_t i = 0; i < COUNT_OF(w->i16); i++) {
        uint64_t bits = next_random(random);
        int32_t above =
            seed % 3 == 2 ? span * (bits % 16 != 0) : (int32_t)(bits % 65536) % (span + 1);
        w->i16[i] = (int16_t)(low + above);
        w->i32[i / 2] = (int32_t)((uint32_t)w->i16[i] << 16 | (span ? (uint32_t)(bits >> 48) : 0));
        w->f64[i] = w->i16[i] * GRID.step + GRID.origin;
        if (seed % 2 && bits % 1000 == 0)
            w->f64[i] += 1e-3;
        w->f32[i] = (float)w->f64[i];
    }
    w->bounds.span = (uint32_t)span;
    for (size_t lane = 0; lane < MAX_LANES; lane++) {
        w->bounds.base[lane] = (int16_t)low;
        w->centre[lane] = w->f64[lane] + 0.1;
    }
}

static void fill_order(struct class_order *order, const struct row_list *list,
                       const uint8_t *classes)
{
    uint16_t placed = 0;
    for (size_t v = 0; v < CLASSES; v++) {
        order->starts[v] = placed;
        for (size_t i = 0; i < list->count; i++) {
            if (classes[list->rows[i]] == v)
                order->rows[placed++] = list->rows[i];
        }
    }
    order->starts[CLASSES] = placed;
}

static void fill_rows(struct workload *w, uint64_t seed, uint64_t *random)
{
    static const uint64_t class_counts[] = {CLASSES, 1, 3, CLASSES};
    static const uint64_t kept_in_16[] = {16, 16, 15, 1, 8};
    uint8_t classes[TILE_MAX_ROWS];
    w->list.count = 0;
    for (uint16_t row = 0; row < TILE_MAX_ROWS; row++) {
        classes[row] = (uint8_t)(255 - next_random(random) % class_counts[seed % 4]);
        if (row == 0 || next_random(random) % 16 < kept_in_16[seed % 5])
            w->list.rows[w->list.count++] = row;
    }
    fill_order(&w->order, &w->list, classes);
    w->columns = seed % 5 < 2 ? MAX_LANES : 1 + next_random(random) % MAX_LANES;
}

static double random_real(uint64_t *random)
{
    return (double)(next_random(random) >> 11) * 0x1p-53;
}

static void fill_terms(struct workload *w, uint64_t seed, uint64_t *random)
{
    w->terms.first_sample = seed << 28;
    for (size_t lane = 0; lane < MAX_LANES; lane++) {
        w->terms.shift[lane] = random_real(random);
        w->terms.residual[lane] = random_real(random);
        w->terms.scale[lane] = seed && lane % 7 == 3 ? NAN : random_real(random);
    }
    w->model.traces = 1000;
    w->model.tables = w->tables;
    w->model.table_count = seed % 4 == 1 ? 2 + seed / 4 % 8 : 1;
    w->model.either_sign = seed % 2 == 0;
    for (size_t v = 0; v < CLASSES; v++) {
        for (size_t table = 0; table < MAX_MODEL_TABLES; table++) {
            w->tables[table].counts[v] = (double)(next_random(random) % 9);
            w->tables[table].spectrum[v] = random_real(random) - 0.5;
        }
        w->model.sum[v] = random_real(random);
        w->model.scale[v] = seed && v % 50 == 7 ? NAN : random_real(random);
    }
}

void fill_workload(struct workload *workload, uint64_t seed)
{
    uint64_t random = seed;
    fill_samples(workload, seed, &random);
    fill_rows(workload, seed, &random);
    fill_terms(workload, seed, &random);
}

static void run_crc32c(const struct kernels *kernels, const struct workload *in, int variant,
                       struct outcome *out)
{
    (void)variant;
    size_t skipped = MAX_LANES - in->columns;
    out->value = kernels->crc32c((uint32_t)in->bounds.span, (const char *)in->i16 + skipped,
                                 in->list.count * TILE_ROW_BYTES - 2 * skipped);
}

/* Plants a key at the end of the list, where it must be found. The variant is the key's length,
 * plus one to start from the end of the schedule. */
static void run_find_aes_key(const struct kernels *kernels, const struct workload *in, int variant,
                             struct outcome *out)
{
    static trial_key keys[TRIAL_KEYS];
    struct key_trial trial = {.key_bytes = (size_t)variant & ~1U, .from_end = variant % 2};
    size_t planted = TRIAL_KEYS - 1 - (MAX_LANES - in->columns);
    size_t pair = in->list.count % TRIAL_PAIRS;
    memcpy(keys, in->i32, sizeof keys);
    memcpy(keys[planted], in->terms.shift, sizeof keys[planted]);
    memcpy(trial.plaintexts, in->terms.residual, sizeof trial.plaintexts);
    struct aes aes;
    (trial.from_end ? aes_expand_from_tail : aes_expand)(&aes, keys[planted], trial.key_bytes);
    aes_encrypt(&aes, trial.plaintexts[pair], trial.ciphertexts[pair]);
    out->value = (uint32_t)kernels->find_aes_key(&trial, (const trial_key *)keys, planted + 1);
    assert_int_equal(out->value, planted);
}

static void run_pack(const struct kernels *kernels, const struct workload *in, int packing,
                     struct outcome *out)
{
    size_t narrowing = packing == PACK_COPY_64                          ? 4
                       : packing == PACK_COPY_32 || packing == PACK_U32 ? 2
                                                                        : 1;
    struct pack_request request = {
        .source = packing == PACK_GRID_F32   ? (const void *)in->f32
                  : packing == PACK_GRID_F64 ? (const void *)in->f64
                                             : in->i16,
        .source_stride = MAX_LANES / narrowing,
        .rows = in->list.count,
        .columns = (in->columns + narrowing - 1) / narrowing,
        .lanes = out->tile,
        .grid = GRID,
    };
    out->value = kernels->pack[packing](&request);
}

static void run_moments(const struct kernels *kernels, const struct workload *in, int type,
                        struct outcome *out)
{
    struct integer_moments *integers = &out->integer_moments;
    if (type == LANE_I16)
        kernels->moments_i16(in->i16, &in->list, integers);
    else if (type == LANE_I32)
        kernels->moments_i32(in->i32, &in->list, integers);
    else if (type == LANE_F32)
        kernels->moments_f32(in->f32, &in->list, in->centre, &out->float_moments);
    else
        kernels->moments_f64(in->f64, &in->list, in->centre, &out->float_moments);
}

static void run_class_sums(const struct kernels *kernels, const struct workload *in, int type,
                           struct outcome *out)
{
    /* Twice, so that the second call adds to cells that are not zero. */
    for (int round = 0; round < 2; round++) {
        if (type == LANE_I16)
            kernels->class_sums_i16(in->i16, &in->order, &in->bounds, out->cells_i32);
        else if (type == LANE_I32)
            kernels->class_sums_i32(in->i32, &in->order, out->cells_i64);
        else if (type == LANE_F32)
            kernels->class_sums_f32(in->f32, &in->order, in->centre, out->cells_f64);
        else
            kernels->class_sums_f64(in->f64, &in->order, in->centre, out->cells_f64);
    }
}

static struct class_cells cells_of(const struct workload *in, int type, size_t table)
{
    const size_t first = table * 64 * MAX_LANES;
    return (struct class_cells){.integers = type == LANE_I32 ? in->i32 + first : NULL,
                                .reals = type == LANE_I32 ? NULL : in->f64 + first,
                                .lanes = MAX_LANES};
}

static void run_find_peaks(const struct kernels *kernels, const struct workload *in, int type,
                           struct outcome *out)
{
    struct class_cells cells[MAX_MODEL_TABLES];
    for (size_t table = 0; table < MAX_MODEL_TABLES; table++)
        cells[table] = cells_of(in, type, table);
    kernels->find_peaks(cells, &in->terms, &in->model, &out->peaks, &out->tops);
    /* No later call can tie with these peaks, as few do in a long trace. */
    for (size_t guess = 0; guess < CLASSES; guess++)
        out->peaks.score[guess] *= 1 + 0x1p-40;
}

static void run_weigh_classes(const struct kernels *kernels, const struct workload *in, int type,
                              struct outcome *out)
{
    struct class_cells cells = cells_of(in, type, 0);
    kernels->weigh_classes(&cells, in->terms.shift, in->tables->counts, in->tables->spectrum,
                           out->cells_f64);
}

static void run_powers(const struct kernels *kernels, const struct workload *in, int type,
                       struct outcome *out)
{
    if (type == LANE_I16)
        kernels->powers_i16(in->i16, &in->list, out->cells_i32);
    else if (type == LANE_F32)
        kernels->powers_f32(in->f32, &in->list, in->centre, out->cells_f64);
    else
        kernels->powers_f64(in->f64, &in->list, in->centre, out->cells_f64);
}

enum sliding {
    CORRELATE,
    DISTANCES_F64,
    DISTANCES_I16,
};

static void run_sliding(const struct kernels *kernels, const struct workload *in, int kind,
                        struct outcome *out)
{
    const size_t length = PATTERN - (MAX_LANES - in->columns);
    const size_t count = in->list.count / 16;
    if (kind == CORRELATE)
        kernels->correlate(in->f64 + PATTERN, in->f64, length, count, out->cells_f64);
    else if (kind == DISTANCES_F64)
        kernels->distances_f64(in->f64 + PATTERN, in->f64, length, count, out->cells_f64);
    else if (in->bounds.span <= INT16_MAX)
        kernels->distances_i16(in->i16 + PATTERN, in->i16, length, count, in->bounds.span,
                               out->cells_f64);
}

static void run_scale_rows(const struct kernels *kernels, const struct workload *in, int variant,
                           struct outcome *out)
{
    (void)variant;
    kernels->scale_rows(in->f64, in->f64 + 1, in->list.count, (double *)out->tile);
}

const struct kernel_case kernel_cases[] = {
    {"crc32c", run_crc32c, 0, TILE_SAMPLES(int16_t)},
    {"find_aes128_key", run_find_aes_key, 16, TRIAL_KEYS},
    {"find_aes128_key_from_end", run_find_aes_key, 17, TRIAL_KEYS},
    {"find_aes192_key", run_find_aes_key, 24, TRIAL_KEYS},
    {"find_aes192_key_from_end", run_find_aes_key, 25, TRIAL_KEYS},
    {"find_aes256_key", run_find_aes_key, 32, TRIAL_KEYS},
    {"find_aes256_key_from_end", run_find_aes_key, 33, TRIAL_KEYS},
    {"pack_u8", run_pack, PACK_U8, TILE_SAMPLES(int16_t)},
    {"pack_i8", run_pack, PACK_I8, TILE_SAMPLES(int16_t)},
    {"pack_u16", run_pack, PACK_U16, TILE_SAMPLES(int16_t)},
    {"pack_u32", run_pack, PACK_U32, TILE_SAMPLES(int32_t)},
    {"pack_grid_f32", run_pack, PACK_GRID_F32, TILE_SAMPLES(int16_t)},
    {"pack_grid_f64", run_pack, PACK_GRID_F64, TILE_SAMPLES(int16_t)},
    {"pack_copy_16", run_pack, PACK_COPY_16, TILE_SAMPLES(int16_t)},
    {"pack_copy_32", run_pack, PACK_COPY_32, TILE_SAMPLES(int32_t)},
    {"pack_copy_64", run_pack, PACK_COPY_64, TILE_SAMPLES(double)},
    {"moments_i16", run_moments, LANE_I16, TILE_SAMPLES(int16_t)},
    {"moments_i32", run_moments, LANE_I32, TILE_SAMPLES(int32_t)},
    {"moments_f32", run_moments, LANE_F32, TILE_SAMPLES(float)},
    {"moments_f64", run_moments, LANE_F64, TILE_SAMPLES(double)},
    {"class_sums_i16", run_class_sums, LANE_I16, 2 * TILE_SAMPLES(int16_t)},
    {"class_sums_i32", run_class_sums, LANE_I32, 2 * TILE_SAMPLES(int32_t)},
    {"class_sums_f32", run_class_sums, LANE_F32, 2 * TILE_SAMPLES(float)},
    {"class_sums_f64", run_class_sums, LANE_F64, 2 * TILE_SAMPLES(double)},
    {"powers_i16", run_powers, LANE_I16, TILE_SAMPLES(int16_t)},
    {"powers_f32", run_powers, LANE_F32, TILE_SAMPLES(float)},
    {"powers_f64", run_powers, LANE_F64, TILE_SAMPLES(double)},
    {"correlate", run_sliding, CORRELATE, SLIDING_STEPS},
    {"distances_f64", run_sliding, DISTANCES_F64, SLIDING_STEPS},
    {"distances_i16", run_sliding, DISTANCES_I16, SLIDING_STEPS},
    {"scale_rows", run_scale_rows, 0, TILE_SAMPLES(double)},
    {"find_peaks_i32", run_find_peaks, LANE_I32, CLASSES *MAX_LANES},
    {"find_peaks_f64", run_find_peaks, LANE_F64, CLASSES *MAX_LANES},
    {"weigh_classes_i32", run_weigh_classes, LANE_I32, CLASSES *MAX_LANES},
    {"weigh_classes_f64", run_weigh_classes, LANE_F64, CLASSES *MAX_LANES},
};
const size_t kernel_case_count = COUNT_OF(kernel_cases);
