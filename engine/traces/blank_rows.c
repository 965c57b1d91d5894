#include "traces/blank_rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PIECE_BYTES (256 * KIB)
/* A shorter trace may well be all zero by chance. */
#define TELLING_SAMPLES 32

static bool is_zero(const char *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Cuts off the end of `rows` where their first `width` columns hold only zeros. */
static bool trim_zero_rows(struct array *array, struct range *rows, uint64_t width,
                           struct error *error)
{
    size_t size = value_size(array->type);
    uint64_t piece_width = min_u64(min_u64(width, array->block_columns), PIECE_BYTES / size);
    uint64_t piece_height = PIECE_BYTES / size / piece_width;
    char *values = allocate(PIECE_BYTES, 1, error);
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
            while (end > piece.begin &&
                   is_zero(values + (end - 1 - piece.begin) * row_bytes, row_bytes))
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

/* Only a hint, so it looks at the start of a few traces and leaves errors to the real reading. */
static bool ends_in_zeros(struct array *traces)
{
    struct error ignored;
    struct range last = {traces->rows - 1, traces->rows};
    struct range first = {0, 1};
    return !traces->sequential && traces->rows > 1 && traces->columns >= TELLING_SAMPLES &&
           trim_zero_rows(traces, &last, traces->columns, &ignored) && range_is_empty(last) &&
           trim_zero_rows(traces, &first, TELLING_SAMPLES, &ignored) && !range_is_empty(first);
}

bool count_filled_rows(struct array *traces, uint64_t *count, struct warnings *warnings,
                       struct error *error)
{
    *count = traces->rows - traces->unwritten_rows;
    if (!traces->unwritten_rows)
        return !ends_in_zeros(traces) ||
               warnings_add(
                   warnings, error,
                   "%s: its last trace is all zeros, as when a capture stops early; if so, "
                   "leave the empty rows out with input.traces",
                   traces->name);

    /* The writer stopped somewhere in the last chunks that it stored. */
    struct range last_chunks = {*count - min_u64(*count, traces->block_rows), *count};
    if (!trim_zero_rows(traces, &last_chunks, traces->columns, error))
        return false;
    *count = last_chunks.end;
    return warnings_add(warnings, error,
                        "%s: rows %" PRIu64 ":%" PRIu64
                        " were reserved but never written, and do not count as traces",
                        traces->name, *count, traces->rows);
}
