#include "backend/opencl/self_test.h"

#include <math.h>
#include <stdlib.h>

#include "backend/cpu.h"
#include "backend/opencl/sums.h"
#include "backend/opencl/trial.h"
#include "backend/powers.h"

#define TOLERANCE 1e-10 /* for what is rounded in another order */

static bool is_close(double found, double known, double size)
{
    return found == known || (isnan(found) && isnan(known)) ||
           (isfinite(known) && fabs(found - known) <= TOLERANCE * size);
}

static bool same_column(const union column_sums *a, const union column_sums *b, enum lane_type type)
{
    if (!lane_is_float(type))
        return a->integer.sum == b->integer.sum && a->integer.squares == b->integer.squares &&
               a->integer.min == b->integer.min && a->integer.max == b->integer.max;
    return is_close(a->real.sum, b->real.sum, sqrt(b->real.squares)) &&
           is_close(a->real.squares, b->real.squares, b->real.squares) &&
           a->real.min == b->real.min && a->real.max == b->real.max;
}

union cell {
    int64_t integer;
    double real;
};

/* An odd power's sum is judged by the even ones on either side, since its terms cancel. */
static const char *compare_powers(struct sums *found, struct sums *known, size_t strip,
                                  uint64_t traces, void *room, struct error *error)
{
    const struct range samples = sums_strip(known, strip);
    const size_t lanes = lane_count(known->shape.type);
    struct power_sums sums[2][MAX_LANES];
    if (!power_sums_read(found, strip, traces, room, sums[0], error) ||
        !power_sums_read(known, strip, traces, room, sums[1], error))
        return "";
    for (uint64_t sample = samples.begin; sample < samples.end; sample++) {
        const double *a = sums[0][sample % lanes].of;
        const double *b = sums[1][sample % lanes].of;
        for (size_t k = 1; isfinite(b[HIGHEST_POWER]) && k <= HIGHEST_POWER; k++) {
            const double size = sqrt(b[k - k % 2]) * sqrt(b[k + k % 2]);
            if (!is_close(a[k], b[k], lane_is_float(known->shape.type) ? size : 0))
                return "sums of powers";
        }
    }
    return NULL;
}

/* `cells` has room for two tables. Floats too are added in one order, and so match exactly. */
static const char *compare_strip(struct sums *found, struct sums *known, size_t strip,
                                 union cell *cells, struct error *error)
{
    const enum lane_type type = known->shape.type;
    const size_t lanes = lane_count(type);
    const struct range samples = sums_strip(known, strip);
    union column_sums columns[2][MAX_LANES];
    if (!found->ops->export_columns(found, strip, columns[0], error) ||
        !known->ops->export_columns(known, strip, columns[1], error))
        return "";
    for (uint64_t sample = samples.begin; sample < samples.end; sample++) {
        if (!same_column(&columns[0][sample % lanes], &columns[1][sample % lanes], type))
            return "moments";
    }
    union cell *others = cells + cells_per_table(type);
    for (size_t table = 0; table < known->shape.table_count; table++) {
        if (!sums_want_table(known, table, samples))
            continue;
        if (!found->ops->export_table(found, strip, table, cells, error) ||
            !known->ops->export_table(known, strip, table, others, error))
            return "";
        for (size_t i = 0; i < cells_per_table(type); i++) {
            bool same = lane_is_float(type) ? is_close(cells[i].real, others[i].real, 0)
                                            : cells[i].integer == others[i].integer;
            if (!same && range_contains(samples, round_down(samples.begin, lanes) + i % lanes))
                return "class sums";
        }
    }
    return NULL;
}

static const char *compare_answers(const struct trial *trial, const struct trial_answers *found,
                                   const struct trial_answers *known)
{
    for (size_t i = 0; i < trial->tables * CLASSES; i++) {
        const struct peaks *a = &found->peaks[i / CLASSES];
        const struct peaks *b = &known->peaks[i / CLASSES];
        const size_t guess = i % CLASSES;
        if (!is_close(a->r[guess], b->r[guess], 1) || a->sample[guess] != b->sample[guess])
            return "peaks";
    }
    for (size_t i = 0; i < 2 * trial->tables * range_length(trial->panel); i++) {
        if (!is_close(found->curves[i], known->curves[i], 1))
            return "curves";
    }
    return NULL;
}

/* What differs; "" after an error; NULL if all is well. */
static const char *compare(const struct trial *trial, struct sums *found, struct sums *known,
                           struct error *error)
{
    union cell *cells = allocate(2 * cells_per_table(trial->type), sizeof *cells, error);
    bool ok = cells && trial_sum(trial, found, error) && trial_sum(trial, known, error);
    const char *wrong = ok ? NULL : "";
    for (size_t strip = 0; !wrong && strip < trial->strips; strip++)
        wrong = trial->powers ? compare_powers(found, known, strip, trial->traces, cells, error)
                              : compare_strip(found, known, strip, cells, error);
    free(cells);
    if (wrong || trial->powers)
        return wrong;
    struct trial_answers *answers = trial_finish(trial, found, error);
    struct trial_answers *known_answers = answers ? trial_finish(trial, known, error) : NULL;
    wrong = known_answers ? compare_answers(trial, answers, known_answers) : "";
    free(answers);
    free(known_answers);
    return wrong;
}

static bool passes(const struct opencl_backend *backend, struct device *device, struct trial trial,
                   struct error *error)
{
    const enum lane_type type = trial.type;
    struct backend cpu = cpu_backend(kernels_for(ISA_SCALAR));
    cpu.pool = backend->base.pool;
    struct opencl_backend alone = {
        .base = backend->base, .devices = device, .device_count = 1, .sums_count = 1};
    struct sums *found = NULL;
    struct sums *known = NULL;
    if (trial_open(&trial, error)) {
        const struct sums_shape shape = trial_shape(&trial);
        /* Three tiles a stage, so that sums are both begun and continued. */
        alone.stage_bytes = 3 * max_u64(staged_tile_bytes(&shape), partial_bytes(type));
        found = opencl_sums_create(&alone, &shape, error);
        known = found ? cpu.ops->create(&cpu, &shape, error) : NULL;
    }
    const char *wrong = known ? compare(&trial, found, known, error) : "";
    if (found)
        found->ops->destroy(found);
    if (known)
        known->ops->destroy(known);
    trial_close(&trial);
    if (wrong && *wrong) {
        error_set(error, ERROR_FAILED, NULL, "its %s differ from the known answer", wrong);
        opencl_blame(&alone, device, error);
    }
    if (wrong)
        error_prefix(error, "the self-test failed");
    return !wrong;
}

bool self_test(const struct opencl_backend *backend, struct device *device, enum lane_type type,
               enum self_test_size size, struct error *error)
{
    static const struct trial trials[] = {
        [SELF_TEST_QUICK] = {.rows = 40, .slices = 2, .strips = 2, .tables = 3, .rounds = 1},
        [SELF_TEST_THOROUGH] =
            {.rows = TILE_MAX_ROWS, .slices = 3, .strips = 3, .tables = 16, .rounds = 2},
    };
    struct trial trial = trials[size];
    trial.type = type;
    trial.awkward = true;
    struct trial of_powers = trial;
    of_powers.tables = 1;
    of_powers.powers = true;
    return passes(backend, device, trial, error) &&
           (type == LANE_I32 || passes(backend, device, of_powers, error));
}
