#include "traces/export/slab.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define STRETCH 512 /* values that are converted at a time */

static uint64_t parcel_height(const struct parcelling *parcelling)
{
    return max_u64(1, parcelling->values /
                          (range_length(parcelling->whole.columns) + parcelling->extra));
}

static uint64_t parcels_across(const struct parcelling *parcelling)
{
    return max_u64(1, divide_up(range_length(parcelling->whole.columns), parcelling->values));
}

size_t parcel_count(const struct parcelling *parcelling)
{
    return divide_up(range_length(parcelling->whole.rows), parcel_height(parcelling)) *
           parcels_across(parcelling);
}

static struct range part_of(struct range whole, uint64_t length, uint64_t index)
{
    uint64_t begin = whole.begin + index * length;
    return (struct range){begin, min_u64(begin + length, whole.end)};
}

struct parcel parcel_at(const struct parcelling *parcelling, size_t index)
{
    uint64_t across = parcels_across(parcelling);
    return (struct parcel){
        part_of(parcelling->whole.rows, parcel_height(parcelling), index / across),
        part_of(parcelling->whole.columns, parcelling->values, index % across)};
}

enum value_type slab_type(const struct outgoing *array)
{
    return array->as_bytes ? VALUE_U8 : array->source->type;
}

struct range slab_source_columns(const struct slab *slab, size_t array)
{
    struct range all = slab->arrays[array].columns;
    return array ? all
                 : (struct range){all.begin + slab->columns.begin, all.begin + slab->columns.end};
}

struct range slab_sign_columns(const struct slab *slab)
{
    struct range columns = slab_source_columns(slab, 0);
    return (struct range){columns.begin / CHAR_BIT, divide_up(columns.end, CHAR_BIT)};
}

/* Integers go only into wider types, which hold them. */
static void narrow(const double *restrict from, void *restrict to, enum value_type type,
                   size_t count)
{
    if (type == VALUE_F32) {
        for (size_t i = 0; i < count; i++)
            ((float *)to)[i] = (float)from[i];
    } else if (type == VALUE_F64) {
        memcpy(to, from, count * sizeof *from);
    } else {
        for (size_t i = 0; i < count; i++) {
            if (type == VALUE_I16)
                ((int16_t *)to)[i] = (int16_t)from[i];
            else if (type == VALUE_I32)
                ((int32_t *)to)[i] = (int32_t)from[i];
            else
                ((int64_t *)to)[i] = (int64_t)from[i];
        }
    }
}

static bool is_scaled(const struct outgoing *array)
{
    return array->scale != 1 || array->offset != 0;
}

static bool any_was_rounded(const double *exact, const float *held, size_t count)
{
    bool rounded = false;
    for (size_t i = 0; i < count; i++)
        rounded |= exact[i] != held[i] && !isnan(exact[i]);
    return rounded;
}

static void convert(const struct slab *slab, const struct outgoing *array, const char *from,
                    char *to, size_t count)
{
    enum value_type type = slab_type(array);
    if (type == array->type && !is_scaled(array)) {
        memcpy(to, from, count * value_size(type));
        return;
    }
    const double scale = array->scale;
    const double offset = array->offset;
    for (size_t first = 0; first < count; first += STRETCH) {
        double values[STRETCH];
        size_t length = min_u64(STRETCH, count - first);
        void *out = to + first * value_size(array->type);
        values_widen(from + first * value_size(type), type, length, values);
        if (is_scaled(array)) {
            for (size_t i = 0; i < length; i++)
                values[i] = values[i] * scale + offset;
        }
        narrow(values, out, array->type, length);
        if (array->may_round && any_was_rounded(values, out, length))
            slab->exporter->rounded = true;
    }
}

uint64_t slab_next_negative_zero(const struct slab *slab, uint64_t row, struct range columns)
{
    struct range held = slab_sign_columns(slab);
    const uint8_t *bytes = slab->signs + slab->kept[row - slab->rows.begin] * range_length(held);
    uint64_t shift = slab->arrays[0].columns.begin;
    for (uint64_t column = shift + columns.begin; column < shift + columns.end;) {
        unsigned bits = (unsigned)bytes[column / CHAR_BIT - held.begin] >> column % CHAR_BIT;
        if (bits)
            return min_u64(column + (unsigned)__builtin_ctz(bits) - shift, columns.end);
        column = round_down(column, CHAR_BIT) + CHAR_BIT;
    }
    return columns.end;
}

static void restore_negative_zeros(const struct slab *slab, uint64_t row, struct range columns,
                                   void *values)
{
    for (struct range rest = columns;
         (rest.begin = slab_next_negative_zero(slab, row, rest)) < rest.end; rest.begin++) {
        if (slab->arrays[0].type == VALUE_F32)
            ((float *)values)[rest.begin - columns.begin] = -0.0F;
        else
            ((double *)values)[rest.begin - columns.begin] = -0.0;
    }
}

const void *slab_values(const struct slab *slab, size_t array, struct parcel parcel, void *room)
{
    const struct outgoing *outgoing = &slab->arrays[array];
    struct range held = slab_source_columns(slab, array);
    struct range wanted = {outgoing->columns.begin + parcel.columns.begin,
                           outgoing->columns.begin + parcel.columns.end};
    size_t size = value_size(slab_type(outgoing));
    size_t stride = range_length(held) * size;
    size_t width = range_length(wanted);
    size_t height = range_length(parcel.rows);
    const char *start = slab->values[array] + (wanted.begin - held.begin) * size;
    const uint32_t *places = slab->kept + (parcel.rows.begin - slab->rows.begin);

    bool gapless = places[height - 1] - places[0] == height - 1 &&
                   (height == 1 || width == range_length(held));
    if (gapless && slab_type(outgoing) == outgoing->type && !is_scaled(outgoing))
        return start + places[0] * stride;
    for (size_t i = 0; i < height; i++) {
        char *to = (char *)room + i * width * value_size(outgoing->type);
        convert(slab, outgoing, start + places[i] * stride, to, width);
        if (outgoing->negative_zeros && value_is_float(outgoing->type))
            restore_negative_zeros(slab, parcel.rows.begin + i, parcel.columns, to);
    }
    return room;
}
