/* Gathers tiles from many threads into large transfers, and launches the kernels that sum them. */
#include <stdlib.h>
#include <string.h>

#include "backend/opencl/program.h"
#include "backend/opencl/sums.h"
#include "power_table.h"

/* A launch of class_sums reads at most so many tiles, 512 MiB, which even built-in graphics do in a
 * small part of a display watchdog's two seconds. Floats in integer arithmetic take far longer. */
#define LAUNCH_TILES 1024
#define EMULATED_LAUNCH_TILES 64

static size_t index_bytes(size_t tables, size_t rows)
{
    return round_up((rows + tables * (CLASSES + 1 + rows)) * sizeof(uint16_t), TILE_ROW_BYTES);
}

static size_t record_bytes(size_t tables)
{
    return sizeof(struct staged_tile) + (tables + 1) * sizeof(struct sums_task);
}

size_t staged_tile_bytes(const struct sums_shape *shape)
{
    return shape->slice_rows * TILE_ROW_BYTES + index_bytes(shape->table_count, shape->slice_rows) +
           record_bytes(shape->table_count);
}

static void write_index(uint16_t *out, const struct slice_index *slice, size_t tables)
{
    const size_t rows = slice->list.count;
    out = mempcpy(out, slice->list.rows, rows * sizeof *out);
    for (size_t table = 0; table < tables; table++) {
        out = mempcpy(out, slice->orders[table].starts, (CLASSES + 1) * sizeof *out);
        out = mempcpy(out, slice->orders[table].rows, rows * sizeof *out);
    }
}

static bool send_centres(struct share *share, struct error *error)
{
    const struct sums *sums = &share->sums->base;
    const size_t lanes = lane_count(sums->shape.type);
    double *centres = allocate(share->most_strips * lanes, sizeof *centres, error);
    for (size_t i = 0; centres && i < share_strip_count(share); i++)
        memcpy(centres + i * lanes, sums->centres + panel_strip(share, i) * lanes,
               lanes * sizeof *centres);
    share->has_centres =
        centres && device_write(share->device, share->centres, 0,
                                share->most_strips * lanes * sizeof *centres, centres, error);
    free(centres);
    return share->has_centres;
}

/* A strip's tiles keep the order in which they came. */
static int by_strip(const void *left, const void *right)
{
    const struct staged_tile *a = left;
    const struct staged_tile *b = right;
    if (a->strip != b->strip)
        return a->strip < b->strip ? -1 : 1;
    return a->rows_at < b->rows_at ? -1 : 1;
}

/* The records at the end of a stage: its tiles, a task for each strip, and one for each table. */
struct records {
    size_t tiles_at, tasks_at;
    struct sums_task *tasks;
    size_t strip_tasks, task_count;
};

static struct records write_records(struct share *share, struct stage *stage)
{
    const struct sums *sums = &share->sums->base;
    const size_t tiles_size = stage->tile_count * sizeof *stage->tiles;
    struct records records = {.tiles_at = stage->used, .tasks_at = stage->used + tiles_size};
    records.tasks = (struct sums_task *)(stage->memory.host + records.tasks_at);
    qsort(stage->tiles, stage->tile_count, sizeof *stage->tiles, by_strip);
    memcpy(stage->memory.host + records.tiles_at, stage->tiles, tiles_size);

    for (unsigned i = 0; i < stage->tile_count; i++) {
        const unsigned strip = stage->tiles[i].strip;
        if (i == 0 || strip != stage->tiles[i - 1].strip)
            records.tasks[records.strip_tasks++] =
                (struct sums_task){.first_tile = i, .fresh = !share->started[strip]};
        records.tasks[records.strip_tasks - 1].tile_count++;
        share->started[strip] = true;
    }
    records.task_count = records.strip_tasks;
    for (size_t i = 0; i < records.strip_tasks; i++) {
        struct sums_task task = records.tasks[i];
        const size_t strip = stage->tiles[task.first_tile].strip;
        for (task.table = 0; task.table < sums->shape.table_count; task.table++) {
            task.place =
                (unsigned)((strip * sums->shape.table_count + task.table) % share->bank_tables);
            if (sums_want_table(sums, task.table, sums_strip(sums, panel_strip(share, strip))))
                records.tasks[records.task_count++] = task;
        }
    }
    return records;
}

static bool launch_moments(struct share *share, struct stage *stage, const struct records *records,
                           struct error *error)
{
    const struct argument memory = {.buffer = stage->memory.on_device};
    const struct argument tiles_at = {.number = records->tiles_at};
    const struct launch parts = {
        KERNEL_TILE_MOMENTS, stage->tile_count * TILE_PARTS * ROW_VECTORS,
        ARGUMENTS(memory, tiles_at, {.buffer = share->partials}, {.buffer = share->centres})};
    const struct launch fold = {KERNEL_FOLD_MOMENTS,
                                records->strip_tasks * MOMENT_COUNT *
                                    lane_count(share->sums->base.shape.type),
                                ARGUMENTS(memory, tiles_at, {.number = records->tasks_at},
                                          {.buffer = share->partials}, {.buffer = share->moments})};
    return launch_kernel(&share->launcher, &parts, &stage->pending, error) &&
           launch_kernel(&share->launcher, &fold, &stage->pending, error);
}

static size_t bank_of(const struct share *share, const struct stage *stage,
                      const struct sums_task *task)
{
    const size_t strip = stage->tiles[task->first_tile].strip;
    return (strip * share->sums->base.shape.table_count + task->table) / share->bank_tables;
}

static bool launch_class_sums(struct share *share, struct stage *stage,
                              const struct records *records, struct error *error)
{
    const struct device_info *info = &share->device->info;
    const enum lane_type type = share->sums->base.shape.type;
    const size_t most =
        lane_is_float(type) && !info->has_fp64 ? EMULATED_LAUNCH_TILES : LAUNCH_TILES;
    const bool powers = share->sums->base.shape.holds_powers;
    const struct sums_task *tasks = records->tasks;
    for (size_t first = records->strip_tasks, end; first < records->task_count; first = end) {
        const size_t bank = bank_of(share, stage, &tasks[first]);
        size_t tiles = tasks[first].tile_count;
        for (end = first + 1; end < records->task_count; end++) {
            tiles += tasks[end].tile_count;
            if (tiles > most || bank_of(share, stage, &tasks[end]) != bank)
                break;
        }
        const struct launch launch = {
            powers ? KERNEL_POWER_SUMS : KERNEL_CLASS_SUMS,
            (end - first) * (powers ? POWER_PARTS * lane_count(type)
                                    : CLASSES * ROW_VECTORS / program_item_vectors(info, type)),
            ARGUMENTS({.buffer = stage->memory.on_device}, {.number = records->tiles_at},
                      {.number = records->tasks_at + first * sizeof *tasks},
                      {.buffer = share->banks[bank]}, {.buffer = share->centres})};
        if (!launch_kernel(&share->launcher, &launch, &stage->pending, error))
            return false;
    }
    return true;
}

bool stage_submit(struct share *share, struct error *error)
{
    struct stage *stage = share->filling;
    if (stage->tile_count == 0)
        return true;
    if (lane_is_float(share->sums->base.shape.type) && !share->has_centres &&
        !send_centres(share, error))
        return false;
    const struct records records = write_records(share, stage);
    const size_t size = records.tasks_at + records.task_count * sizeof *records.tasks;
    if (!launch_transfer(share->device, &stage->memory, size, &stage->pending, error) ||
        !launch_moments(share, stage, &records, error) ||
        !launch_class_sums(share, stage, &records, error) ||
        !opencl_call(error, clFlush, share->device->compute))
        return false;
    stage->used = stage->tile_count = 0;
    share->filling = &share->stages[stage == share->stages];
    return pending_wait(&share->filling->pending, share->device, error);
}

/* Where a tile goes, and its slice's index unless an earlier tile brought that. */
struct reservation {
    struct stage *stage;
    char *rows, *index;
};

static bool try_to_reserve(struct share *share, size_t own_strip, size_t size,
                           const struct slice_index *slice, struct reservation *room)
{
    struct stage *stage = share->filling;
    const size_t tables = share->sums->base.shape.table_count;
    size_t twin = stage->tile_count;
    while (twin > 0 && stage->first_traces[twin - 1] != slice->first_trace)
        twin--;
    const size_t end = stage->used + size + (twin ? 0 : index_bytes(tables, slice->list.count));
    if (stage->tile_count == share->stage_tiles ||
        end + (stage->tile_count + 1) * record_bytes(tables) > share->stage_bytes)
        return false;

    const size_t index_at = twin ? stage->tiles[twin - 1].index_at : stage->used + size;
    *room = (struct reservation){stage, stage->memory.host + stage->used,
                                 twin ? NULL : stage->memory.host + index_at};
    stage->first_traces[stage->tile_count] = slice->first_trace;
    stage->tiles[stage->tile_count++] =
        (struct staged_tile){(unsigned)own_strip, (unsigned)stage->used, (unsigned)index_at,
                             (unsigned)slice->list.count};
    stage->used = end;
    stage->writers++;
    return true;
}

bool stage_tile(struct share *share, size_t own_strip, const void *tile,
                const struct slice_index *slice, struct error *error)
{
    const size_t size = ((size_t)slice->list.rows[slice->list.count - 1] + 1) * TILE_ROW_BYTES;
    struct reservation room = {0};
    pthread_mutex_lock(&share->lock);
    while (!share->broken && !try_to_reserve(share, own_strip, size, slice, &room)) {
        if (share->filling->writers > 0)
            pthread_cond_wait(&share->written, &share->lock);
        else
            share->broken = !stage_submit(share, &share->failure);
    }
    pthread_mutex_unlock(&share->lock);
    if (!room.stage) {
        *error = share->failure;
        return false;
    }

    memcpy(room.rows, tile, size);
    if (room.index)
        write_index((uint16_t *)room.index, slice, share->sums->base.shape.table_count);
    pthread_mutex_lock(&share->lock);
    if (--room.stage->writers == 0)
        pthread_cond_broadcast(&share->written);
    pthread_mutex_unlock(&share->lock);
    return true;
}
