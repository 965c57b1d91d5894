#include "traces/export/stream.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "traces/field.h"
#include "traces/gather.h"

#define PROGRAM_BYTES (24 * MIB) /* code, libraries, stacks, and the rounding up of huge pages */
#define THREAD_SHARE 8           /* the readers get this part of the memory, as do the writers */
#define USUAL_SLAB_BYTES (8 * MIB)
#define SMALLEST_SLAB_BYTES MIB
#define MAX_READING_THREADS 32
#define COUNTED_ROWS 16384
#define ALIGNMENT 64

struct stream {
    struct exporter *exporter;
    const struct outgoing *arrays;
    size_t array_count;
    const struct slab_sink *sink;

    unsigned readers, writers;
    uint64_t slab_rows, slab_columns;
    size_t slab_count; /* with two, reading and writing overlap */

    struct gatherer gatherer;
    struct pool *writing_pool;
    struct slab slabs[2];
    struct slab *filling, *draining; /* either may be NULL */
    uint64_t next_index, rows_read;
};

static bool select_rows(const struct exporter *exporter, struct range rows, bool *keep,
                        struct read_scratch *scratch, struct error *error)
{
    memset(keep, true, range_length(rows));
    input_drop_rejected(exporter->request->input, rows, keep);
    for (size_t i = 0; i < COUNT_OF(exporter->conditions); i++) {
        if (exporter->conditions[i] &&
            !where_apply(exporter->conditions[i], rows, keep, scratch, error))
            return false;
    }
    return true;
}

bool count_selected_rows(struct exporter *exporter, struct error *error)
{
    struct read_scratch scratch = {0};
    bool ok = true;
    exporter->rows = 0;
    for (uint64_t i = 0; ok && i < range_piece_count(exporter->traces, COUNTED_ROWS); i++) {
        bool keep[COUNTED_ROWS];
        struct range rows = range_piece(exporter->traces, COUNTED_ROWS, i);
        ok = select_rows(exporter, rows, keep, &scratch, error) &&
             monitor_check(exporter->monitor, error);
        for (size_t j = 0; j < range_length(rows); j++)
            exporter->rows += keep[j];
    }
    read_scratch_free(&scratch);
    return ok;
}

static size_t array_row_bytes(const struct stream *stream, size_t index, uint64_t lead_columns)
{
    const struct outgoing *array = &stream->arrays[index];
    return (index ? range_length(array->columns) : lead_columns) * value_size(slab_type(array));
}

static size_t sign_row_bytes(const struct stream *stream, uint64_t lead_columns)
{
    return stream->arrays[0].negative_zeros ? lead_columns / CHAR_BIT + 2 : 0;
}

static size_t slab_row_bytes(const struct stream *stream, uint64_t lead_columns)
{
    size_t bytes = sizeof(uint32_t) + sizeof(bool) + sign_row_bytes(stream, lead_columns);
    for (size_t i = 0; i < stream->array_count; i++)
        bytes += array_row_bytes(stream, i, lead_columns);
    return bytes;
}

static unsigned threads_within(uint64_t room, size_t each, unsigned most)
{
    return (unsigned)max_u64(1, min_u64(most, room / max_u64(1, each)));
}

/* Slabs are whole blocks of the file high where there is room, so that none is decoded twice. */
static void choose_slabs(struct stream *stream, uint64_t room)
{
    const struct array *lead = stream->arrays[0].source;
    uint64_t usual = min_u64(room / 2, USUAL_SLAB_BYTES + stream->writers * MIB / 2);
    uint64_t width = range_length(stream->arrays[0].columns);
    uint64_t row_bytes = slab_row_bytes(stream, width);
    uint64_t block_rows = max_u64(1, lead->block_rows);
    uint64_t height = min_u64(block_rows, range_length(stream->exporter->traces));

    stream->slab_columns = width;
    if (row_bytes > room) {
        stream->slab_rows = 1;
        stream->slab_columns = min_u64(width, usual / (value_size(lead->type) + 1));
    } else if (height * row_bytes > room) {
        uint64_t parts = 1 + (height - 1) / (room / row_bytes);
        stream->slab_rows = 1 + (height - 1) / parts;
    } else {
        stream->slab_rows = block_rows * max_u64(1, usual / row_bytes / block_rows);
    }
    uint64_t rows = min_u64(stream->slab_rows, range_length(stream->exporter->traces));
    bool two_fit = 2 * rows * slab_row_bytes(stream, stream->slab_columns) <= room;
    stream->slab_count = two_fit && stream->exporter->request->threads > 1 ? 2 : 1;
}

static bool plan_memory(struct stream *stream, struct error *error)
{
    const struct export_request *request = stream->exporter->request;
    const struct trace_set *set = request->input->set;
    uint64_t budget = request->memory ? min_u64(request->memory, EXPORT_MEMORY) : EXPORT_MEMORY;
    size_t reader_bytes = 0;
    for (size_t i = 0; i < stream->array_count; i++)
        reader_bytes = max_u64(reader_bytes, gather_bytes(stream->arrays[i].source));
    stream->readers = threads_within(budget / THREAD_SHARE, reader_bytes,
                                     (unsigned)min_u64(request->threads, MAX_READING_THREADS));
    stream->writers = threads_within(budget / THREAD_SHARE, stream->sink->thread_bytes,
                                     (unsigned)min_u64(request->threads, MAX_WRITING_THREADS));

    uint64_t taken = PROGRAM_BYTES + set->traces->index_bytes + stream->readers * reader_bytes +
                     stream->sink->bytes + stream->writers * stream->sink->thread_bytes;
    for (size_t i = 0; i < set->field_count; i++)
        taken += set->fields[i].values->index_bytes;
    if (taken + SMALLEST_SLAB_BYTES <= budget) {
        choose_slabs(stream, budget - taken);
        return true;
    }
    /* The bound is lost anyway, and small slabs would decode each huge chunk over and over. */
    uint64_t room = max_u64(SMALLEST_SLAB_BYTES, reader_bytes);
    choose_slabs(stream, room);
    return warnings_add(
        stream->exporter->warnings, error, "%s: writing it takes more memory than %s, since %s",
        request->config->path, format_size(budget).text,
        budget < EXPORT_MEMORY ? "job.memory is too small for it"
                               : "the chunks or the index of the input are so large");
}

static bool reserve_slab(const struct stream *stream, struct slab *slab, struct error *error)
{
    uint64_t rows = min_u64(stream->slab_rows, range_length(stream->exporter->traces));
    *slab = (struct slab){stream->exporter, stream->arrays, .array_count = stream->array_count};
    if (!buffer_reserve(&slab->memory,
                        rows * slab_row_bytes(stream, stream->slab_columns) +
                            stream->array_count * ALIGNMENT,
                        error))
        return false;
    char *next = slab->memory.data;
    for (size_t i = 0; i < stream->array_count; i++) {
        slab->values[i] = next;
        next += round_up(rows * array_row_bytes(stream, i, stream->slab_columns), ALIGNMENT);
    }
    slab->kept = (uint32_t *)next;
    slab->keep = (bool *)(slab->kept + rows);
    slab->signs = (uint8_t *)(slab->keep + rows);
    return true;
}

static uint64_t slabs_across(const struct stream *stream)
{
    uint64_t width = range_length(stream->arrays[0].columns);
    return max_u64(1, divide_up(width, max_u64(1, stream->slab_columns)));
}

static bool read_arrays(struct stream *stream, struct slab *slab, struct error *error)
{
    struct gatherer *gatherer = &stream->gatherer;
    for (size_t i = 0; i < (slab->columns.begin ? 1 : stream->array_count); i++) {
        const struct outgoing *array = &stream->arrays[i];
        if (array->as_bytes
                ? !field_read_bytes(array->field, slab->source_rows, (uint8_t *)slab->values[i],
                                    &gatherer->threads[0].scratch, error)
                : !gather(gatherer, array->source, slab->source_rows, slab_source_columns(slab, i),
                          slab->values[i], error))
            return false;
    }
    struct array *signs = stream->arrays[0].negative_zeros;
    return !signs ||
           gather(gatherer, signs, slab->source_rows, slab_sign_columns(slab), slab->signs, error);
}

static bool fill_slab(struct stream *stream, struct slab *slab, struct error *error)
{
    const struct exporter *exporter = stream->exporter;
    uint64_t width = range_length(stream->arrays[0].columns);
    uint64_t index = stream->next_index++;
    uint64_t across = slabs_across(stream);
    slab->source_rows = range_piece(exporter->traces, stream->slab_rows, index / across);
    slab->columns = range_piece((struct range){0, width}, stream->slab_columns, index % across);
    if (!select_rows(exporter, slab->source_rows, slab->keep, &stream->gatherer.threads[0].scratch,
                     error))
        return false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < range_length(slab->source_rows); i++) {
        if (slab->keep[i])
            slab->kept[count++] = i;
    }
    slab->rows = (struct range){stream->rows_read, stream->rows_read + count};
    if (slab->columns.end == width)
        stream->rows_read += count;
    bool is_last = slab->source_rows.end == exporter->traces.end;
    if (is_last ? slab->rows.end != exporter->rows : slab->rows.end > exporter->rows)
        return fail_run(error, "%s: it changed while it was read; run this again",
                        exporter->request->input->set->path);
    return !count || read_arrays(stream, slab, error);
}

static bool take_turn(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    struct stream *stream = context;
    if (index == 0)
        return !stream->filling || fill_slab(stream, stream->filling, error);
    return !stream->draining || range_is_empty(stream->draining->rows) ||
           stream->sink->write(stream->sink->context, stream->draining, stream->writing_pool,
                               error);
}

static bool pass_slabs(struct stream *stream, struct error *error)
{
    struct range traces = stream->exporter->traces;
    uint64_t count = range_piece_count(traces, stream->slab_rows) * slabs_across(stream);
    uint64_t lag = stream->slab_count - 1; /* 0 or 1 */
    /* With one slab this has one thread, which fills it and then drains it. */
    struct pool *sides = pool_create((unsigned)stream->slab_count, error);
    bool ok = sides != NULL;
    for (uint64_t step = 0; ok && step < count + lag; step++) {
        stream->filling = step < count ? &stream->slabs[step & lag] : NULL;
        stream->draining = step >= lag ? &stream->slabs[(step - lag) & lag] : NULL;
        ok = pool_run(sides, 2, take_turn, stream, error);
        struct progress progress = {
            stream->arrays[0].field ? "write fields" : "write", "traces",
            stream->draining ? stream->draining->source_rows.end - traces.begin : 0,
            range_length(traces)};
        ok = ok && monitor_step(stream->exporter->monitor, progress, error);
    }
    pool_destroy(sides);
    return ok;
}

bool stream_arrays(struct exporter *exporter, const struct outgoing *arrays, size_t count,
                   const struct slab_sink *sink, struct error *error)
{
    struct stream stream = {exporter, arrays, count, .sink = sink};
    bool ok = plan_memory(&stream, error) && gatherer_init(&stream.gatherer, stream.readers, error);
    for (size_t i = 0; ok && i < stream.slab_count; i++)
        ok = reserve_slab(&stream, &stream.slabs[i], error);
    stream.writing_pool = ok ? pool_create(stream.writers, error) : NULL;
    ok = stream.writing_pool && pass_slabs(&stream, error);
    pool_destroy(stream.writing_pool);
    gatherer_free(&stream.gatherer);
    for (size_t i = 0; i < COUNT_OF(stream.slabs); i++)
        buffer_free(&stream.slabs[i].memory);
    return ok;
}
