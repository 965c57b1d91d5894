#include "preprocess/stage.h"

#include <stdlib.h>

#include "kernels.h"

/* A file that is cut by columns is read this wide, or the margins would outweigh the middle. */
#define WIDE_COLUMNS 1024

static size_t work_bytes(const struct stage *stage, uint64_t held)
{
    return round_up(stage->ops->work_doubles * (held + SLIDING_SLACK) * sizeof(double), 64);
}

static bool read_piece(struct stage *stage, struct range rows, struct range columns, char *out,
                       size_t stride, struct read_scratch *scratch, struct error *error)
{
    const struct range held = stage->ops->needs(stage, rows, columns);
    const size_t row_bytes = range_length(held) * value_size(stage->source->type);
    const size_t work = work_bytes(stage, range_length(held));
    struct buffer *room = &scratch->stages[stage->depth];
    if (!buffer_reserve(room, work + range_length(rows) * row_bytes, error) ||
        !array_read(stage->source, rows, held, (char *)room->data + work, scratch, error))
        return false;
    for (size_t i = 0; i < range_length(rows); i++)
        stage->ops->make(stage, rows.begin + i, (char *)room->data + work + i * row_bytes, held,
                         columns, out + i * stride, room->data);
    return true;
}

static bool read_stage(struct array *array, struct range rows, struct range columns, void *out,
                       struct read_scratch *scratch, struct error *error)
{
    struct stage *stage = (struct stage *)array;
    const size_t size = value_size(array->type);
    const size_t stride = range_length(columns) * size;
    for (size_t i = 0; i < range_piece_count(rows, stage->piece.rows); i++) {
        const struct range band = range_piece(rows, stage->piece.rows, i);
        for (size_t j = 0; j < range_piece_count(columns, stage->piece.columns); j++) {
            const struct range part = range_piece(columns, stage->piece.columns, j);
            char *first = (char *)out + (band.begin - rows.begin) * stride +
                          (part.begin - columns.begin) * size;
            if (!read_piece(stage, band, part, first, stride, scratch, error))
                return false;
        }
    }
    return true;
}

static void close_stage(struct array *array)
{
    array_close(((struct stage *)array)->source);
    free(array);
}

void stage_insert(struct stage *stage, const struct stage_ops *ops, struct input *input,
                  enum value_type type, uint64_t step, uint64_t margin)
{
    static const struct array_ops array_ops = {.read = read_stage, .close = close_stage};
    struct trace_set *set = input->set;
    struct array *source = set->traces;
    const struct array_piece piece = array_piece_of(source);
    *stage = (struct stage){*source, ops, source, source->ops == &array_ops, piece};
    struct array *array = &stage->base;
    array->ops = &array_ops;
    array->type = type;
    array->columns = divide_up(source->columns, step);
    array->block_rows = min_u64(source->block_rows, piece.rows);
    const uint64_t wide = WIDE_COLUMNS * sizeof(int16_t) / max_u64(value_size(type), 2);
    stage->piece.columns =
        margin || step > 1
            ? round_up(max_u64(divide_up(piece.columns, step), wide / step), MAX_LANES)
            : piece.columns;
    array->block_columns = source->block_rows == 1 ? array->columns : stage->piece.columns;
    const uint64_t held = stage->piece.columns * step + margin;
    array->scratch_bytes += work_bytes(stage, held) + piece.rows * held * value_size(source->type);
    set->traces = array;
    array_close(set->negative_zeros);
    set->negative_zeros = NULL;
}
