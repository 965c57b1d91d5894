#include "traces/verify/verify.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/gather.h"
#include "traces/verify/field_checks.h"
#include "traces/verify/sample_checks.h"

#define TILE_BYTES MIB
#define USUAL_SLAB_BYTES (8 * MIB)
#define LARGEST_SLAB_BYTES (40 * MIB)
#define READERS_BYTES (24 * MIB)
#define TILES_PER_WORKER 32
#define MAX_LISTED_TILES 10000

/* Reads one array tile by tile, in rounds, so that damage is listed in the order of the file. */
struct sweep {
    struct gatherer gatherer;
    struct monitor *monitor;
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
    struct gathering_thread *reader = &sweep->gatherer.threads[worker];
    struct tile tile = tile_at(sweep, sweep->first_tile + index);
    size_t size =
        range_length(tile.rows) * range_length(tile.columns) * value_size(sweep->array->type);
    if (buffer_reserve(&reader->tile, size, error) &&
        array_read(sweep->array, tile.rows, tile.columns, reader->tile.data, &reader->scratch,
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

static bool sweep_array(struct sweep *sweep, struct array *array, struct tile whole,
                        struct error *error)
{
    sweep->array = array;
    sweep->rows = whole.rows;
    sweep->columns = whole.columns;
    choose_tiles(sweep);
    uint64_t count = range_piece_count(sweep->rows, sweep->tile_rows) *
                     range_piece_count(sweep->columns, sweep->tile_columns);
    bool ok = true;
    for (uint64_t done = 0; ok && done < count;) {
        size_t round = min_u64(sweep->round_size, count - done);
        sweep->first_tile = done;
        ok = pool_run(sweep->gatherer.pool, round, read_tile, sweep, error);
        for (size_t i = 0; i < round; i++, done++) {
            ok = ok && (!sweep->causes[i] ||
                        report_tile(sweep, tile_at(sweep, done), sweep->causes[i], error));
            free(sweep->causes[i]);
            sweep->causes[i] = NULL;
        }
        ok = ok && monitor_check(sweep->monitor, error);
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

/* Whole blocks of the file high where that fits, and whole rows unless one alone is too long. */
static struct tile largest_slab(const struct input *input)
{
    const struct array *traces = input->set->traces;
    size_t size = value_size(traces->type);
    uint64_t row_bytes = max_u64(1, range_length(input->samples) * size);
    uint64_t block_rows = max_u64(1, traces->block_rows);
    uint64_t rows = block_rows * max_u64(1, USUAL_SLAB_BYTES / row_bytes / block_rows);
    rows = min_u64(min_u64(rows, MAX_CHECKED_ROWS), LARGEST_SLAB_BYTES / row_bytes);
    return (struct tile){{0, max_u64(1, rows)},
                         {0, rows ? traces->columns : USUAL_SLAB_BYTES / size}};
}

/* Reads whole rows to look at their samples, and goes tile by tile only where that fails. */
static bool sweep_traces(struct sweep *sweep, const struct input *input,
                         struct sample_checks *checks, struct error *error)
{
    struct array *traces = input->set->traces;
    struct tile largest = largest_slab(input);
    struct buffer values = {0};
    bool ok = buffer_reserve(&values,
                             largest.rows.end * value_size(traces->type) *
                                 min_u64(largest.columns.end, range_length(input->samples)),
                             error);
    for (uint64_t i = 0; ok && i < range_piece_count(input->traces, largest.rows.end); i++) {
        struct range rows = range_piece(input->traces, largest.rows.end, i);
        bool readable = true;
        for (uint64_t j = 0;
             ok && readable && j < range_piece_count(input->samples, largest.columns.end); j++) {
            struct range columns = range_piece(input->samples, largest.columns.end, j);
            readable = gather(&sweep->gatherer, traces, rows, columns, values.data, error);
            ok = readable
                     ? sample_checks_add(checks, rows, columns, values.data, sweep->gatherer.pool,
                                         error)
                     : error->kind == ERROR_INPUT &&
                           sweep_array(sweep, traces, (struct tile){rows, input->samples}, error);
        }
        struct progress done = {"verify", "traces", rows.end - input->traces.begin,
                                range_length(input->traces)};
        ok = ok && monitor_step(sweep->monitor, done, error);
    }
    buffer_free(&values);
    return ok;
}

static bool sweep_arrays(struct sweep *sweep, const struct input *input, struct findings *findings,
                         struct error *error)
{
    const struct trace_set *set = input->set;
    sweep->round_size = (size_t)pool_size(sweep->gatherer.pool) * TILES_PER_WORKER;
    sweep->causes = allocate(sweep->round_size, sizeof *sweep->causes, error);
    struct sample_checks *checks = sweep->causes ? sample_checks_create(input, error) : NULL;
    bool ok = checks && sweep_traces(sweep, input, checks, error);
    for (size_t i = 0; ok && i <= set->field_count; i++) {
        struct array *array = i < set->field_count ? set->fields[i].values : set->negative_zeros;
        ok = !array ||
             sweep_array(sweep, array, (struct tile){input->traces, {0, array->columns}}, error);
    }
    ok = ok && sample_checks_report(checks, findings, error);
    sample_checks_free(checks);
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

json_t *verify_input(const struct input *input, enum direction direction, unsigned threads,
                     struct monitor *monitor, struct error *error)
{
    const struct trace_set *set = input->set;
    struct findings findings = {set->path, json_array(), json_array()};
    struct sweep sweep = {.monitor = monitor,
                          .problems = findings.problems,
                          .has_checksums = strcmp(set->format, "store") == 0};
    uint64_t affordable = divide_up(READERS_BYTES, gather_bytes(set->traces) + TILE_BYTES);
    const char *input_name = direction == DIRECTION_DECRYPT ? "ciphertext" : "plaintext";
    bool ok = gatherer_init(&sweep.gatherer, (unsigned)min_u64(threads, affordable), error) &&
              check_journal(set, findings.problems, error) &&
              sweep_arrays(&sweep, input, &findings, error) &&
              check_fields(set, input->traces, &findings, sweep.gatherer.pool, monitor, error) &&
              check_variety(set, input->traces, input_name, &findings, monitor, error);
    gatherer_free(&sweep.gatherer);
    json_t *report =
        ok ? json_pack("{s:b, s:I, s:b, s:b, s:O, s:O}", "ok",
                       json_array_size(findings.problems) == 0, "traces",
                       (json_int_t)range_length(input->traces), "checksums", sweep.has_checksums,
                       "needs_repair", json_is_true(json_object_get(set->provenance, "unfinished")),
                       "problems", findings.problems, "notes", findings.notes)
           : NULL;
    json_decref(findings.problems);
    json_decref(findings.notes);
    if (ok && !report)
        error_set(error, ERROR_FAILED, NULL, "out of memory");
    return report;
}
