#include "traces/verify.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/field_checks.h"

#define TILE_BYTES MIB
#define TILES_PER_WORKER 32
#define MAX_LISTED_TILES 10000

struct tile_reader {
    struct read_scratch scratch;
    struct buffer values;
};

/* Reads one array tile by tile, in rounds, so that damage is listed in the order of the file. */
struct sweep {
    struct pool *pool;
    struct monitor *monitor;
    struct tile_reader *readers;
    size_t round_size;
    char **causes; /* for each tile of the round, why it cannot be read */
    json_t *problems;
    uint64_t unlisted_tiles;
    bool has_checksums;

    struct array *array;
    struct range rows, columns;
    uint64_t tile_rows, tile_columns, first_tile;
};

struct tile {
    struct range rows, columns;
};

static struct tile tile_at(const struct sweep *sweep, uint64_t index)
{
    uint64_t across = max_u64(1, range_piece_count(sweep->columns, sweep->tile_columns));
    return (struct tile){range_piece(sweep->rows, sweep->tile_rows, index / across),
                         range_piece(sweep->columns, sweep->tile_columns, index % across)};
}

/* Where chunks have checksums a tile is one chunk, so that each is judged alone. */
static void choose_tiles(struct sweep *sweep)
{
    const struct array *array = sweep->array;
    sweep->tile_rows = max_u64(1, array->block_rows);
    sweep->tile_columns = max_u64(1, array->block_columns);
    if (sweep->has_checksums && array->block_rows > 1)
        return;
    uint64_t values = max_u64(TILE_BYTES, array->scratch_bytes) / value_size(array->type);
    sweep->tile_columns = min_u64(sweep->tile_columns, values);
    uint64_t rows = values / sweep->tile_columns;
    if (!sweep->has_checksums)
        sweep->tile_rows = rows < sweep->tile_rows ? rows : round_down(rows, sweep->tile_rows);
}

static bool read_tile(void *context, size_t index, unsigned worker, struct error *error)
{
    struct sweep *sweep = context;
    struct tile_reader *reader = &sweep->readers[worker];
    struct tile tile = tile_at(sweep, sweep->first_tile + index);
    size_t size =
        range_length(tile.rows) * range_length(tile.columns) * value_size(sweep->array->type);
    if (buffer_reserve(&reader->values, size, error) &&
        array_read(sweep->array, tile.rows, tile.columns, reader->values.data, &reader->scratch,
                   error))
        return true;
    if (error->kind == ERROR_INPUT)
        sweep->causes[index] = text_copy(error->message, error);
    return sweep->causes[index] != NULL;
}

static bool add_problem(json_t *problems, json_t *problem, struct error *error)
{
    return json_array_append_new(problems, problem) == 0 || fail_run(error, "out of memory");
}

static bool report_tile(struct sweep *sweep, struct tile tile, const char *cause,
                        struct error *error)
{
    if (json_array_size(sweep->problems) >= MAX_LISTED_TILES) {
        sweep->unlisted_tiles++;
        return true;
    }
    return add_problem(sweep->problems,
                       json_pack("{s:s, s:o, s:I, s:[[II]], s:o, s:[II]}", "kind", "damaged",
                                 "message", json_text(cause), "count",
                                 (json_int_t)range_length(tile.rows), "traces",
                                 (json_int_t)tile.rows.begin, (json_int_t)tile.rows.end, "array",
                                 json_text(sweep->array->name), "samples",
                                 (json_int_t)tile.columns.begin, (json_int_t)tile.columns.end),
                       error);
}

static bool sweep_array(struct sweep *sweep, struct array *array, struct range columns,
                        const char *stage, struct error *error)
{
    sweep->array = array;
    sweep->columns = columns;
    choose_tiles(sweep);
    uint64_t count = range_piece_count(sweep->rows, sweep->tile_rows) *
                     range_piece_count(columns, sweep->tile_columns);
    uint64_t traces = range_length(sweep->rows);
    bool ok = true;
    for (uint64_t done = 0; ok && done < count;) {
        size_t round = min_u64(sweep->round_size, count - done);
        sweep->first_tile = done;
        ok = pool_run(sweep->pool, round, read_tile, sweep, error);
        for (size_t i = 0; i < round; i++, done++) {
            ok = ok && (!sweep->causes[i] ||
                        report_tile(sweep, tile_at(sweep, done), sweep->causes[i], error));
            free(sweep->causes[i]);
            sweep->causes[i] = NULL;
        }
        uint64_t share = (uint64_t)((double)done / (double)count * (double)traces);
        ok = ok &&
             monitor_step(sweep->monitor, (struct progress){stage, "traces", share, traces}, error);
    }
    return ok;
}

/* For a problem whose traces cannot be named. Takes over the message. */
static bool add_general_problem(json_t *problems, const char *kind, char *message,
                                struct error *error)
{
    bool ok = message && add_problem(problems,
                                     json_pack("{s:s, s:o, s:i, s:[]}", "kind", kind, "message",
                                               json_text(message), "count", 0, "traces"),
                                     error);
    free(message);
    return ok;
}

static bool sweep_arrays(struct sweep *sweep, const struct input *input, struct error *error)
{
    const struct trace_set *set = input->set;
    unsigned workers = pool_size(sweep->pool);
    sweep->round_size = (size_t)workers * TILES_PER_WORKER;
    sweep->readers = allocate(workers, sizeof *sweep->readers, error);
    sweep->causes = allocate(sweep->round_size, sizeof *sweep->causes, error);
    bool ok = sweep->readers && sweep->causes &&
              sweep_array(sweep, set->traces, input->samples, "verify", error);
    for (size_t i = 0; ok && i < set->field_count; i++) {
        struct array *values = set->fields[i].values;
        ok = sweep_array(sweep, values, (struct range){0, values->columns}, "verify fields", error);
    }
    if (ok && set->negative_zeros)
        ok = sweep_array(sweep, set->negative_zeros,
                         (struct range){0, set->negative_zeros->columns}, "verify", error);
    for (unsigned i = 0; sweep->readers && i < workers; i++) {
        read_scratch_free(&sweep->readers[i].scratch);
        buffer_free(&sweep->readers[i].values);
    }
    free(sweep->readers);
    free(sweep->causes);
    return ok && (!sweep->unlisted_tiles ||
                  add_general_problem(sweep->problems, "damaged",
                                      text_format(error, "%s: %" PRIu64 " more parts are damaged",
                                                  set->path, sweep->unlisted_tiles),
                                      error));
}

static bool check_journal(const struct trace_set *set, json_t *problems, struct error *error)
{
    const char *loss = json_string_value(json_object_get(set->provenance, "journal"));
    return !loss ||
           add_general_problem(problems, "journal",
                               text_format(error,
                                           "%s: its journal is %s, so any traces after the first "
                                           "%" PRIu64 " cannot be read",
                                           set->path, loss, set->traces->rows),
                               error);
}

json_t *verify_input(const struct input *input, struct pool *pool, struct monitor *monitor,
                     struct error *error)
{
    const struct trace_set *set = input->set;
    struct sweep sweep = {.pool = pool,
                          .monitor = monitor,
                          .problems = json_array(),
                          .has_checksums = strcmp(set->format, "store") == 0,
                          .rows = input->traces};
    if (!check_journal(set, sweep.problems, error) || !sweep_arrays(&sweep, input, error) ||
        !check_fields(set, input->traces, sweep.problems, pool, monitor, error)) {
        json_decref(sweep.problems);
        return NULL;
    }
    json_t *report = json_pack(
        "{s:b, s:I, s:b, s:b, s:o}", "ok", json_array_size(sweep.problems) == 0, "traces",
        (json_int_t)range_length(input->traces), "checksums", sweep.has_checksums, "needs_repair",
        json_is_true(json_object_get(set->provenance, "unfinished")), "problems", sweep.problems);
    if (!report)
        error_set(error, ERROR_FAILED, NULL, "out of memory");
    return report;
}
