#include "service/curves.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "traces/formats/numpy/npy_header.h"

#define MAX_ANSWER_BYTES (64 * MIB)
#define MAX_JSON_VALUES 1000000

bool call_wants_npy(const struct call *call)
{
    return strcmp(text_of(call->arguments, "format"), "npy") == 0;
}

bool curves_check_size(const struct call *call, uint64_t rows, uint64_t columns, size_t value_bytes,
                       struct error *error)
{
    const uint64_t points = count_of(call->arguments, "points");
    if (call_wants_npy(call) && points)
        return fail_input(error, "points has no effect with format=npy; remove one of them");
    if (columns > MAX_ANSWER_BYTES / value_bytes / max_u64(rows, 1))
        return fail_input(error,
                          "%" PRIu64 " x %" PRIu64 " values are over %s; ask for smaller ranges",
                          rows, columns, format_size(MAX_ANSWER_BYTES).text);
    const uint64_t written = rows * (points ? min_u64(points, columns) : columns);
    return call_wants_npy(call) || written <= MAX_JSON_VALUES ||
           fail_input(error,
                      "%" PRIu64 " values are too many for JSON, which takes %d; ask for smaller "
                      "ranges or fewer points, or over HTTP for format=npy",
                      written, MAX_JSON_VALUES);
}

static void add_point(json_t *curve, const double *values, uint64_t index, struct abscissa abscissa)
{
    const double place = abscissa.axis ? abscissa.axis[index] : (double)(abscissa.first + index);
    const bool is_whole = place == floor(place) && fabs(place) < 0x1p53;
    json_t *at = json_object_get(curve, "at");
    if (at)
        json_array_append_new(at, is_whole ? json_integer((json_int_t)place) : json_finite(place));
    json_array_append_new(json_object_get(curve, "values"), json_finite(values[index]));
}

static void add_extremes(json_t *curve, const double *values, struct range stretch,
                         struct abscissa abscissa)
{
    uint64_t lowest = stretch.begin;
    uint64_t highest = stretch.begin;
    for (uint64_t i = stretch.begin; i < stretch.end; i++) {
        if (!isfinite(values[i]))
            continue;
        if (values[i] < values[lowest] || !isfinite(values[lowest]))
            lowest = i;
        if (values[i] > values[highest] || !isfinite(values[highest]))
            highest = i;
    }
    add_point(curve, values, min_u64(lowest, highest), abscissa);
    if (lowest != highest)
        add_point(curve, values, max_u64(lowest, highest), abscissa);
}

json_t *curve_to_json(const struct call *call, const double *values, uint64_t count,
                      struct abscissa abscissa)
{
    const uint64_t points = count_of(call->arguments, "points");
    const uint64_t stretches = points && count > points ? points / 2 : 0;
    json_t *curve =
        json_pack("{so* s[]}", "at", stretches || abscissa.axis ? json_array() : NULL, "values");
    for (uint64_t i = 0; i < stretches; i++)
        add_extremes(curve, values,
                     (struct range){i * count / stretches, (i + 1) * count / stretches}, abscissa);
    for (uint64_t i = 0; !stretches && i < count; i++)
        add_point(curve, values, i, abscissa);
    return curve;
}

void *call_begin_npy(struct call *call, enum value_type type, uint64_t rows, uint64_t columns,
                     struct error *error)
{
    const struct npy_header header = {.type = type,
                                      .big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
                                      .dimensions = 2,
                                      .shape = {rows, columns}};
    uint8_t start[NPY_MAX_HEADER_BYTES];
    const size_t offset = npy_header_format(&header, start);
    call->media_type = "application/x-npy";
    call->body_bytes = offset + rows * columns * value_size(type);
    call->body = reallocate(NULL, call->body_bytes, 1, error);
    return call->body ? mempcpy(call->body, start, offset) : NULL;
}
