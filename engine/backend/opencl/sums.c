#include "backend/opencl/sums.h"

#include <stdlib.h>
#include <string.h>

#define WORD sizeof(uint64_t)
#define LARGEST_BANK GIB
#define EMULATED_STAGE_BYTES (4 * MIB)   /* floats in integer arithmetic make long launches */
#define WIDEST_SHARE ((uint64_t)1 << 24) /* keeps every slot's index within 32 bits */
#define PEAK_BYTES (CLASSES * 2 * WORD)  /* of one strip */

static size_t table_bytes(enum lane_type type)
{
    return cells_per_table(type) * WORD;
}

/* The rest is left to the driver and the display. */
static uint64_t memory_for_sums(const struct opencl_backend *backend, const struct device *device)
{
    return device->info.memory_bytes / 4 * 3 / backend->sums_count;
}

static size_t stage_bytes(const struct opencl_backend *backend, const struct device *device,
                          const struct sums_shape *shape)
{
    uint64_t most = min_u64(device->info.buffer_bytes, memory_for_sums(backend, device) / 8);
    if (lane_is_float(shape->type) && !device->info.has_fp64)
        most = min_u64(most, EMULATED_STAGE_BYTES);
    return max_u64(min_u64(backend->stage_bytes, most), staged_tile_bytes(shape));
}

/* Low tiles are limited by their partial moments, which must fit a buffer too. */
static size_t stage_tiles(size_t bytes, const struct sums_shape *shape)
{
    return max_u64(bytes / max_u64(shape->slice_rows * TILE_ROW_BYTES, partial_bytes(shape->type)),
                   1);
}

static struct sums_cost cost(const struct backend *base, const struct sums_shape *shape)
{
    const struct opencl_backend *backend = (const struct opencl_backend *)base;
    const size_t lanes = lane_count(shape->type);
    const uint64_t per_sample =
        (shape->table_count * CLASSES + MOMENT_COUNT + TERM_COUNT + 3) * WORD;
    struct sums_cost total = {0, (MOMENT_COUNT + 2) * WORD + sizeof(struct column_summary) + 1,
                              WIDEST_SHARE};
    bool shares_memory = false;
    for (size_t i = 0; i < backend->device_count; i++) {
        const struct device *device = &backend->devices[i];
        const size_t stage = stage_bytes(backend, device, shape);
        const uint64_t fixed =
            2 * stage + stage_tiles(stage, shape) * partial_bytes(shape->type) +
            (shape->table_count ? (RUN_STRIPS + 1) * PEAK_BYTES + MATRIX_QUERY_BYTES : 0);
        const uint64_t memory = memory_for_sums(backend, device);
        const bool fits = stage <= device->info.buffer_bytes && fixed < memory;
        const uint64_t most = min_u64(fits ? (memory - fixed) / per_sample : 0,
                                      device->info.buffer_bytes / (MOMENT_COUNT * WORD));
        total.most_samples = min_u64(total.most_samples, round_down(most, lanes));
        total.fixed_bytes += 2 * stage + (device->info.shares_memory ? fixed : 0);
        shares_memory |= device->info.shares_memory;
    }
    total.most_samples *= backend->device_count;
    total.bytes_per_sample += shares_memory ? per_sample : 0;
    return total;
}

static void close_share(struct share *share)
{
    struct error ignored;
    for (size_t i = 0; i < COUNT_OF(share->stages); i++) {
        struct stage *stage = &share->stages[i];
        pending_wait(&stage->pending, share->device, &ignored);
        pinned_close(&stage->memory, share->device);
        free(stage->tiles);
        free(stage->first_traces);
    }
    cl_mem buffers[] = {share->centres, share->partials, share->moments, share->terms,
                        share->query,   share->peaks,    share->best,    share->curve};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        device_release(buffers[i]);
    for (size_t i = 0; share->banks && i < share->bank_count; i++)
        device_release(share->banks[i]);
    launcher_close(&share->launcher);
    pthread_mutex_destroy(&share->lock);
    pthread_cond_destroy(&share->written);
    free(share->banks);
    free(share->started);
}

static void destroy(struct sums *base)
{
    struct opencl_sums *sums = (struct opencl_sums *)base;
    for (size_t i = 0; sums->shares && i < sums->share_count && sums->shares[i].device; i++)
        close_share(&sums->shares[i]);
    buffer_free(&sums->scratch);
    free(sums->shares);
    free(base->centres);
    free(base->summaries);
    free(sums);
}

static bool open_stages(struct share *share, const struct opencl_backend *backend,
                        struct error *error)
{
    const struct sums_shape *shape = &share->sums->base.shape;
    const uint64_t all_tiles = share->most_strips * divide_up(shape->traces, shape->slice_rows);
    const size_t most_bytes = stage_bytes(backend, share->device, shape);
    share->stage_bytes = min_u64(most_bytes, all_tiles * staged_tile_bytes(shape));
    share->stage_tiles = min_u64(stage_tiles(most_bytes, shape), all_tiles);
    share->filling = share->stages;
    for (size_t i = 0; i < COUNT_OF(share->stages); i++) {
        struct stage *stage = &share->stages[i];
        stage->tiles = allocate(share->stage_tiles, sizeof *stage->tiles, error);
        stage->first_traces = allocate(share->stage_tiles, sizeof *stage->first_traces, error);
        if (!stage->tiles || !stage->first_traces ||
            !pinned_open(&stage->memory, share->device, share->stage_bytes, error))
            return false;
    }
    return true;
}

static bool open_banks(struct share *share, struct error *error)
{
    const struct sums_shape *shape = &share->sums->base.shape;
    const size_t tables = share->most_strips * shape->table_count;
    share->bank_tables =
        min_u64(share->device->info.buffer_bytes, LARGEST_BANK) / table_bytes(shape->type);
    if (shape->table_count > 0 && share->bank_tables > shape->table_count)
        share->bank_tables = round_down(share->bank_tables, shape->table_count);
    share->bank_count = divide_up(tables, share->bank_tables);
    share->banks = allocate(share->bank_count, sizeof *share->banks, error);
    for (size_t i = 0; share->banks && i < share->bank_count; i++) {
        size_t held = min_u64(share->bank_tables, tables - i * share->bank_tables);
        share->banks[i] = device_allocate(share->device, held * table_bytes(shape->type), error);
        if (!share->banks[i])
            return false;
    }
    return share->banks != NULL;
}

static bool open_share(struct share *share, const struct opencl_backend *backend,
                       struct error *error)
{
    const struct sums_shape *shape = &share->sums->base.shape;
    pthread_mutex_init(&share->lock, NULL);
    pthread_cond_init(&share->written, NULL);
    share->most_strips = strips_before(share, shape->most_strips);
    share->started = allocate(share->most_strips, sizeof *share->started, error);
    if (!share->started || !launcher_open(&share->launcher, share->device, shape->type, error) ||
        !open_stages(share, backend, error) || !open_banks(share, error))
        return false;

    const size_t row = share->most_strips * lane_count(shape->type) * WORD;
    const bool finishes = share->launcher.can_finish && shape->table_count > 0;
    const struct {
        cl_mem *buffer;
        size_t size;
        bool wanted;
    } buffers[] = {
        {&share->centres, row, true},
        {&share->partials, share->stage_tiles * partial_bytes(shape->type), true},
        {&share->moments, MOMENT_COUNT * row, true},
        {&share->terms, TERM_COUNT * row, finishes},
        {&share->query, min_u64(MATRIX_QUERY_BYTES, share->device->info.buffer_bytes), finishes},
        {&share->peaks, min_u64(share->most_strips, RUN_STRIPS) * PEAK_BYTES, finishes},
        {&share->best, PEAK_BYTES, finishes},
        {&share->curve, 2 * row, finishes},
    };
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i].wanted)
            *buffers[i].buffer = device_allocate(share->device, buffers[i].size, error);
        if (buffers[i].wanted && !*buffers[i].buffer)
            return false;
    }
    share->sums->finishes_on_device &= finishes;
    return true;
}

struct sums *opencl_sums_create(struct opencl_backend *backend, const struct sums_shape *shape,
                                struct error *error)
{
    struct opencl_sums *sums = allocate(1, sizeof *sums, error);
    if (!sums)
        return NULL;
    const size_t lanes = lane_count(shape->type);
    sums->share_count = min_u64(backend->device_count, shape->most_strips);
    sums->finishes_on_device = true;
    sums->shares = allocate(sums->share_count, sizeof *sums->shares, error);
    const size_t slots = divide_up(shape->most_strips, sums->share_count) * lanes;
    bool ok = sums_init(&sums->base, &backend->base, shape, error) && sums->shares &&
              buffer_reserve(&sums->scratch, slots * MOMENT_COUNT * WORD, error);
    for (size_t i = 0; ok && i < sums->share_count; i++) {
        struct share *share = &sums->shares[i];
        share->sums = sums;
        share->device = &backend->devices[i];
        ok = open_share(share, backend, error) || blame_share(share, error);
    }
    if (ok)
        return &sums->base;
    destroy(&sums->base);
    return NULL;
}

static struct sums *create(struct backend *base, const struct sums_shape *shape,
                           struct error *error)
{
    struct opencl_backend *backend = (struct opencl_backend *)base;
    return opencl_backend_start(backend, shape->type, error)
               ? opencl_sums_create(backend, shape, error)
               : NULL;
}

static bool open_panel(struct sums *base, struct error *error)
{
    (void)error;
    struct opencl_sums *sums = (struct opencl_sums *)base;
    for (size_t i = 0; i < sums->share_count; i++) {
        struct share *share = &sums->shares[i];
        memset(share->started, 0, share->most_strips * sizeof *share->started);
        share->has_centres = false;
    }
    return true;
}

static struct share *share_of(struct sums *base, size_t strip, size_t *own_strip)
{
    struct opencl_sums *sums = (struct opencl_sums *)base;
    *own_strip = strip / sums->share_count;
    return &sums->shares[strip % sums->share_count];
}

static bool add_tile(struct sums *base, size_t strip, unsigned replica, const void *tile,
                     const struct slice_index *slice, struct error *error)
{
    (void)replica;
    struct share *share = share_of(base, strip, &strip);
    return stage_tile(share, strip, tile, slice, error) || blame_share(share, error);
}

union word {
    uint64_t bits;
    int64_t integer;
    double real;
};

static void encode_column(const union column_sums *column, enum lane_type type, size_t lane,
                          uint64_t *strip)
{
    const struct integer_sums *whole = &column->integer;
    const union word integers[MOMENT_COUNT] = {
        [MOMENT_SUM] = {.integer = whole->sum},
        [MOMENT_SQUARES] = {(uint32_t)whole->squares},
        [MOMENT_SQUARES_HIGH] = {(uint64_t)(whole->squares >> 32)},
        [MOMENT_MIN] = {.integer = whole->min},
        [MOMENT_MAX] = {.integer = whole->max},
    };
    const union word reals[MOMENT_COUNT] = {
        [MOMENT_SUM] = {.real = column->real.sum},
        [MOMENT_SQUARES] = {.real = column->real.squares},
        [MOMENT_MIN] = {.real = column->real.min},
        [MOMENT_MAX] = {.real = column->real.max},
    };
    for (size_t i = 0; i < MOMENT_COUNT; i++)
        strip[i * lane_count(type) + lane] = (lane_is_float(type) ? reals : integers)[i].bits;
}

static union column_sums decode_column(const uint64_t *strip, enum lane_type type, size_t lane)
{
    union word moments[MOMENT_COUNT];
    for (size_t i = 0; i < MOMENT_COUNT; i++)
        moments[i].bits = strip[i * lane_count(type) + lane];
    if (lane_is_float(type))
        return (union column_sums){.real = {moments[MOMENT_SUM].real, moments[MOMENT_SQUARES].real,
                                            moments[MOMENT_MIN].real, moments[MOMENT_MAX].real}};
    return (union column_sums){.integer = {((int128)moments[MOMENT_SQUARES_HIGH].bits << 32) +
                                               moments[MOMENT_SQUARES].bits,
                                           moments[MOMENT_SUM].integer,
                                           (int32_t)moments[MOMENT_MIN].integer,
                                           (int32_t)moments[MOMENT_MAX].integer}};
}

static bool summarise_share(struct share *share, struct error *error)
{
    struct opencl_sums *sums = share->sums;
    struct sums *base = &sums->base;
    const size_t lanes = lane_count(base->shape.type);
    const size_t strips = share_strip_count(share);
    const uint64_t *moments = sums->scratch.data;
    if (strips == 0)
        return true;
    if (!pending_wait(&share->stages[share->filling == share->stages].pending, share->device,
                      error) ||
        !device_read(share->device, share->moments, 0, strips * lanes * MOMENT_COUNT * WORD,
                     sums->scratch.data, error))
        return false;
    for (size_t i = 0; i < strips; i++, moments += MOMENT_COUNT * lanes) {
        const struct range samples = sums_strip(base, panel_strip(share, i));
        for (uint64_t sample = samples.begin; share->started[i] && sample < samples.end; sample++) {
            union column_sums column = decode_column(moments, base->shape.type, sample % lanes);
            size_t slot = sums_slot(base, sample);
            base->summaries[slot] =
                column_summarise(&column, base->shape.type, base->centres[slot], sums->traces);
        }
    }
    return !sums->finishes_on_device || finish_send_terms(share, error);
}

static bool close_panel(struct sums *base, uint64_t traces, struct error *error)
{
    struct opencl_sums *sums = (struct opencl_sums *)base;
    sums->traces = traces;
    for (size_t i = 0; i < sums->share_count; i++) {
        if (!stage_submit(&sums->shares[i], error))
            return blame_share(&sums->shares[i], error);
    }
    for (size_t i = 0; i < sums->share_count; i++) {
        if (!summarise_share(&sums->shares[i], error))
            return blame_share(&sums->shares[i], error);
    }
    return true;
}

/* Not every driver lives up to the promise that queues are safe for threads. */
static bool read_in_turn(struct share *share, cl_mem buffer, size_t place, size_t size, void *data,
                         struct error *error)
{
    pthread_mutex_lock(&share->lock);
    bool ok = device_read(share->device, buffer, place * size, size, data, error);
    pthread_mutex_unlock(&share->lock);
    return ok || blame_share(share, error);
}

static bool export_columns(struct sums *base, size_t strip, union column_sums *columns,
                           struct error *error)
{
    struct share *share = share_of(base, strip, &strip);
    const size_t lanes = lane_count(base->shape.type);
    uint64_t moments[MOMENT_COUNT * MAX_LANES];
    if (!read_in_turn(share, share->moments, strip, MOMENT_COUNT * lanes * WORD, moments, error))
        return false;
    for (size_t lane = 0; lane < lanes; lane++)
        columns[lane] = decode_column(moments, base->shape.type, lane);
    return true;
}

static bool export_table(struct sums *base, size_t strip, size_t table, void *cells,
                         struct error *error)
{
    struct share *share = share_of(base, strip, &strip);
    const size_t number = strip * base->shape.table_count + table;
    return read_in_turn(share, share->banks[number / share->bank_tables],
                        number % share->bank_tables, table_bytes(base->shape.type), cells, error);
}

static bool import_columns(struct sums *base, size_t strip, const union column_sums *columns,
                           struct error *error)
{
    struct share *share = share_of(base, strip, &strip);
    const size_t lanes = lane_count(base->shape.type);
    const size_t size = MOMENT_COUNT * lanes * WORD;
    uint64_t moments[MOMENT_COUNT * MAX_LANES];
    for (size_t lane = 0; lane < lanes; lane++)
        encode_column(&columns[lane], base->shape.type, lane, moments);
    share->started[strip] = true;
    return device_write(share->device, share->moments, strip * size, size, moments, error) ||
           blame_share(share, error);
}

static bool import_table(struct sums *base, size_t strip, size_t table, const void *cells,
                         struct error *error)
{
    struct share *share = share_of(base, strip, &strip);
    const size_t number = strip * base->shape.table_count + table;
    const size_t size = table_bytes(base->shape.type);
    return device_write(share->device, share->banks[number / share->bank_tables],
                        number % share->bank_tables * size, size, cells, error) ||
           blame_share(share, error);
}

const struct backend_ops opencl_sums_ops = {
    .cost = cost,
    .create = create,
    .destroy = destroy,
    .open_panel = open_panel,
    .add_tile = add_tile,
    .close_panel = close_panel,
    .export_columns = export_columns,
    .export_table = export_table,
    .import_columns = import_columns,
    .import_table = import_table,
    .find_peaks = opencl_find_peaks,
    .trace_guesses = opencl_trace_guesses,
};
