#include "backend/opencl/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TRACED_GUESS 0x2b

/* Knuth's MMIX generator, of which only the high half is any good. */
static uint32_t draw(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

/* The first lanes of each strip are the hard ones. */
static double draw_real(const struct trial *trial, size_t lane, uint64_t *state)
{
    const double value = (int32_t)draw(state) * 0x1p-31 + draw(state) * 0x1p-63;
    const bool wide = trial->type == LANE_F64;
    switch (trial->awkward ? lane : SIZE_MAX) {
    case 3:
        return 30000 + value;
    case 4:
        return ldexp(value, (int)(draw(state) % 120) - 60);
    case 5:
        return draw(state) % 16 ? value : NAN;
    case 6:
        return draw(state) % 16 ? value : copysign(INFINITY, value);
    case 7:
        return -0.25;
    case 8:
        return value * (wide ? 1e-140 : 1e-25);
    case 9:
        return value * (wide ? 1e140 : 1e38);
    default:
        return value;
    }
}

static void draw_sample(const struct trial *trial, size_t lane, uint64_t *state, void *row)
{
    const bool extreme = trial->awkward && (lane == 3 || lane == 4);
    const int32_t integer = extreme ? (lane == 3 ? INT32_MIN : INT32_MAX) : (int32_t)draw(state);
    if (trial->type == LANE_I16)
        ((int16_t *)row)[lane] = (int16_t)(integer >> (trial->awkward ? 16 : 22));
    else if (trial->type == LANE_I32)
        ((int32_t *)row)[lane] = integer;
    else if (trial->type == LANE_F32)
        ((float *)row)[lane] = (float)draw_real(trial, lane, state);
    else
        ((double *)row)[lane] = draw_real(trial, lane, state);
}

static void draw_slice(struct trial *trial, struct slice_index *index, uint64_t *state)
{
    for (size_t row = 0; row < trial->rows; row++) {
        if (!trial->awkward || row % 7 != 2)
            index->list.rows[index->list.count++] = (uint16_t)row;
    }
    trial->traces += index->list.count * trial->rounds;
    for (size_t table = 0; table < trial->tables; table++) {
        uint8_t classes[TILE_MAX_ROWS];
        for (size_t row = 0; row < trial->rows; row++)
            classes[row] = trial->awkward && row % 3 == 0 ? UINT8_MAX : (uint8_t)draw(state);
        sort_by_class(&index->list, classes, 1, &index->orders[table]);
        for (size_t i = 0; i < index->list.count; i++)
            trial->terms[table].counts[classes[index->list.rows[i]]] += (double)trial->rounds;
    }
}

/* An awkward trial's second model takes the first two tables, and its third has a matrix. */
static size_t first_table_of(const struct trial *trial, size_t model)
{
    return trial->awkward && model == 1 ? 0 : model;
}

/* The terms need not be those of a real model for two back ends to agree on them. */
static void draw_model(struct trial *trial, size_t table, uint64_t *state)
{
    struct model_terms *model = &trial->models[table];
    model->traces = (double)trial->traces;
    model->either_sign = table % 2 == 0;
    model->tables = &trial->terms[first_table_of(trial, table)];
    model->table_count = 1 + table - first_table_of(trial, table);
    model->matrix = trial->awkward && table == 2 ? trial->matrix : NULL;
    for (size_t v = 0; v < CLASSES; v++) {
        trial->terms[table].spectrum[v] = (int32_t)draw(state) * 0x1p-35;
        model->sum[v] = (double)(draw(state) % trial->traces);
        model->scale[v] = v == 1 ? NAN : 1 / (double)(trial->traces + v);
    }
}

bool trial_open(struct trial *trial, struct error *error)
{
    const size_t lanes = lane_count(trial->type);
    const size_t rows = trial->slices * trial->strips * trial->rows;
    trial->indexes = allocate(trial->slices * trial->rounds, sizeof *trial->indexes, error);
    trial->orders = allocate(trial->slices * trial->tables, sizeof *trial->orders, error);
    trial->models = allocate(trial->tables, sizeof *trial->models, error);
    trial->terms = allocate(trial->tables, sizeof *trial->terms, error);
    trial->matrix = allocate(CLASSES * CLASSES, sizeof *trial->matrix, error);
    if (!trial->terms || !trial->matrix || !trial->indexes || !trial->orders || !trial->models ||
        !buffer_reserve(&trial->tiles, rows * TILE_ROW_BYTES, error))
        return false;

    uint64_t state = 1;
    for (size_t i = 0; i < CLASSES * CLASSES; i++)
        trial->matrix[i] = (int32_t)draw(&state) * 0x1p-35;
    for (size_t i = 0; i < rows * lanes; i++)
        draw_sample(trial, i % lanes, &state,
                    (char *)trial->tiles.data + i / lanes * TILE_ROW_BYTES);
    for (size_t i = 0; i < trial->slices * trial->rounds; i++) {
        trial->indexes[i] = trial->indexes[i % trial->slices];
        trial->indexes[i].first_trace = i * trial->rows;
        trial->indexes[i].orders = trial->orders + i % trial->slices * trial->tables;
        if (i < trial->slices)
            draw_slice(trial, &trial->indexes[i], &state);
    }
    const size_t margin = trial->awkward ? 2 : 0;
    trial->panel = (struct range){lanes + margin, (1 + trial->strips) * lanes - margin};
    for (size_t table = 0; table < trial->tables; table++) {
        trial->windows[table] = trial->panel;
        trial->windows[table].begin += trial->awkward && table % 2 ? lanes + 1 : 0;
        draw_model(trial, table, &state);
    }
    return true;
}

void trial_close(struct trial *trial)
{
    buffer_free(&trial->tiles);
    free(trial->indexes);
    free(trial->orders);
    free(trial->models);
    free(trial->terms);
    free(trial->matrix);
}

struct sums_shape trial_shape(const struct trial *trial)
{
    return (struct sums_shape){
        .type = trial->type,
        .traces = trial->rows * trial->slices * trial->rounds,
        .most_strips = trial->strips,
        .slice_rows = trial->rows,
        .replicas = 1,
        .table_count = trial->tables,
        .table_samples = trial->windows,
        .holds_powers = trial->powers,
    };
}

struct round {
    const struct trial *trial;
    struct sums *sums;
    const struct slice_index *indexes;
};

static bool add_strip(void *context, size_t strip, unsigned worker, struct error *error)
{
    (void)worker;
    const struct round *round = context;
    const struct trial *trial = round->trial;
    for (size_t slice = 0; slice < trial->slices; slice++) {
        const void *tile =
            tile_row(trial->tiles.data, (strip * trial->slices + slice) * trial->rows);
        if (!round->sums->ops->add_tile(round->sums, strip, 0, tile, &round->indexes[slice], error))
            return false;
    }
    return true;
}

bool trial_sum(const struct trial *trial, struct sums *sums, struct error *error)
{
    const size_t lanes = lane_count(trial->type);
    sums->panel = trial->panel;
    bool ok = sums->ops->open_panel(sums, error);
    for (size_t slot = 0; lane_is_float(trial->type) && slot < trial->strips * lanes; slot++)
        sums->centres[slot] = slot % lanes == 3   ? 30000
                              : slot % lanes == 8 ? 0
                                                  : 0.1 * (double)slot;
    for (size_t i = 0; ok && i < trial->rounds; i++) {
        struct round round = {trial, sums, trial->indexes + i * trial->slices};
        ok = pool_run(sums->backend->pool, trial->strips, add_strip, &round, error);
    }
    return ok && sums->ops->close_panel(sums, trial->traces, error);
}

struct trial_answers *trial_finish(const struct trial *trial, struct sums *sums,
                                   struct error *error)
{
    const size_t samples = range_length(trial->panel);
    struct trial_answers *answers =
        allocate(1, sizeof *answers + 2 * trial->tables * samples * sizeof(double), error);
    if (!answers)
        return NULL;
    answers->curves = (double *)(answers + 1);
    struct class_query queries[TRIAL_MAX_TABLES];
    for (size_t i = 0; i < trial->tables; i++) {
        peaks_reset(&answers->peaks[i]);
        queries[i] = (struct class_query){.table = first_table_of(trial, i),
                                          .window = trial->windows[i],
                                          .model = &trial->models[i],
                                          .peaks = &answers->peaks[i],
                                          .guess = TRACED_GUESS,
                                          .predictions = trial->matrix + i * CLASSES,
                                          .curve = answers->curves + 2 * i * samples,
                                          .others = answers->curves + (2 * i + 1) * samples};
    }
    if (sums->ops->find_peaks(sums, queries, trial->tables, error) &&
        sums->ops->trace_guesses(sums, queries, trial->tables, error))
        return answers;
    free(answers);
    return NULL;
}
