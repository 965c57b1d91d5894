#include "traces/blank_rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PIECE_BYTES (256 * KIB)
/* A shorter trace may well be all zero by chance. */
#define TELLING_SAMPLES 32

static bool is_blank(const struct array *array, const char *values, uint64_t count)
{
    size_t size = value_size(array->type);
    double first = value_at(values, array->type, 0);
    return (first == array->fill || (isnan(first) && isnan(array->fill))) &&
           memcmp(values, values + size, (count - 1) * size) == 0;
}

/* Cuts off the end of `rows` where they hold only the fill value. */
static bool trim_blank_rows(struct array *array, struct range *rows, struct error *error)
{
    size_t size = value_size(array->type);
    uint64_t width = array->columns;
    /* Each read may have to decode a whole chunk, so a large one is taken in few pieces. */
    size_t piece_bytes = max_u64(PIECE_BYTES, array->scratch_bytes / 8);
    uint64_t piece_width = min_u64(min_u64(width, array->block_columns), piece_bytes / size);
    uint64_t piece_height = piece_bytes / size / piece_width;
    char *values = allocate(piece_bytes, 1, error);
    struct read_scratch scratch = {0};
    bool ok = values != NULL;
    struct range blank = *rows;
    for (uint64_t column = 0; ok && column < width && !range_is_empty(blank);
         column += piece_width) {
        struct range columns = {column, min_u64(column + piece_width, width)};
        size_t row_bytes = range_length(columns) * size;
        for (uint64_t end = blank.end; ok && end > blank.begin;) {
            struct range piece = {end - min_u64(piece_height, end - blank.begin), end};
            ok = array_read(array, piece, columns, values, &scratch, error);
            while (ok && end > piece.begin &&
                   is_blank(array, values + (end - 1 - piece.begin) * row_bytes,
                            range_length(columns)))
                end--;
            if (end > piece.begin)
                blank.begin = end;
        }
    }
    read_scratch_free(&scratch);
    free(values);
    rows->end = blank.begin;
    return ok;
}

/* Only a hint, so it leaves errors to the real reading. */
static bool find_blank_end(struct array *traces, uint64_t *begin)
{
    struct error ignored;
    struct range last = {traces->rows - 1, traces->rows};
    struct range first = {0, 1};
    struct range all = {0, traces->rows};
    bool found = !traces->sequential && traces->rows > 1 && traces->columns >= TELLING_SAMPLES &&
                 trim_blank_rows(traces, &last, &ignored) && range_is_empty(last) &&
                 trim_blank_rows(traces, &first, &ignored) && !range_is_empty(first) &&
                 trim_blank_rows(traces, &all, &ignored);
    *begin = all.end;
    return found;
}

static bool warn_of_blank_end(struct array *traces, bool is_whole_input, struct warnings *warnings,
                              struct error *error)
{
    uint64_t begin = 0;
    return !find_blank_end(traces, &begin) ||
           warnings_add(warnings, error,
                        "%s: from row %" PRIu64 " on every sample is %g, as when a capture stops "
                        "early; if so, %s0:%" PRIu64,
                        traces->name, begin, traces->fill,
                        is_whole_input ? "set input.traces = "
                                       : "replace this part by a copy from convert --traces ",
                        begin);
}

bool count_filled_rows(struct array *traces, bool is_whole_input, uint64_t *count,
                       struct warnings *warnings, struct error *error)
{
    *count = traces->rows - traces->unwritten_rows;
    if (!traces->unwritten_rows)
        return warn_of_blank_end(traces, is_whole_input, warnings, error);

    /* The writer stopped somewhere in the last chunks that it stored. */
    struct range last_chunks = {*count - min_u64(*count, traces->block_rows), *count};
    if (!trim_blank_rows(traces, &last_chunks, error))
        return false;
    *count = last_chunks.end;
    return warnings_add(warnings, error,
                        "%s: rows %" PRIu64 ":%" PRIu64
                        " were reserved but never written, and do not count as traces",
                        traces->name, *count, traces->rows);
}
