#include "report/curve.h"

#include <math.h>

#include "base/text.h"
#include "traces/formats/numpy/npy_array.h"

#define VALUES_AT_ONCE 8192

struct member_name {
    char text[96];
};

static struct member_name member_of(const struct curve_file *file, const char *name)
{
    struct member_name member = {""};
    text_append(member.text, sizeof member.text, "%s%s.npy", file->prefix, name);
    return member;
}

bool curve_file_has(const struct curve_file *file, const char *name)
{
    return !file->failed && container_has(file->arrays, member_of(file, name).text);
}

static struct array *open_array(struct curve_file *file, const char *name)
{
    struct array *array =
        file->failed
            ? NULL
            : npy_plain_array_open(
                  container_open_file(file->arrays, member_of(file, name).text, file->error),
                  file->error);
    file->failed = !array;
    return array;
}

static bool read_values(struct array *array, struct curve_source source, uint64_t length,
                        struct range part, double *values, struct error *error)
{
    const struct range one = {source.index, source.index + 1};
    if ((source.by_column ? array->rows : array->columns) != length ||
        source.index >= (source.by_column ? array->columns : array->rows))
        return fail_input(error,
                          "%s does not have the shape that result.json gives; run the job again",
                          array->name);
    struct read_scratch scratch = {0};
    const bool ok = array_read(array, source.by_column ? part : one, source.by_column ? one : part,
                               values, &scratch, error);
    read_scratch_free(&scratch);
    if (ok)
        values_widen_in_place(values, array->type, range_length(part));
    return ok;
}

static void take_values(struct curve *curve, struct range part, const double *values,
                        const double *skips)
{
    for (size_t point = 0; point < curve->count && curve->first[point] < part.end; point++) {
        const struct range own =
            range_overlap(part, (struct range){curve->first[point], curve->first[point + 1]});
        double low = curve->low[point];
        double high = curve->high[point];
        for (uint64_t i = own.begin - part.begin; i + part.begin < own.end; i++) {
            if (isfinite(values[i]) && !(skips && skips[i] != 0)) {
                low = low < values[i] ? low : values[i];
                high = high > values[i] ? high : values[i];
            }
        }
        curve->low[point] = low;
        curve->high[point] = high;
    }
}

void curve_read(struct curve *curve, struct curve_file *file, struct curve_source source)
{
    struct array *array = open_array(file, source.name);
    struct array *unless = source.unless ? open_array(file, source.unless) : NULL;
    const struct range all = {0, curve->length};
    source.by_column |= array && array->one_dimensional;
    for (size_t point = 0; point < curve->count; point++)
        curve->low[point] = curve->high[point] = NAN;
    for (size_t i = 0; !file->failed && i < range_piece_count(all, VALUES_AT_ONCE); i++) {
        const struct range part = range_piece(all, VALUES_AT_ONCE, i);
        double values[VALUES_AT_ONCE];
        double skips[VALUES_AT_ONCE];
        file->failed = !array || !read_values(array, source, all.end, part, values, file->error) ||
                       (unless && !read_values(unless, source, all.end, part, skips, file->error));
        if (!file->failed)
            take_values(curve, part, values, unless ? skips : NULL);
    }
    array_close(unless);
    array_close(array);
}

static void place_points(struct curve *curve, struct curve_file *file, const char *name)
{
    curve_read(curve, file, (struct curve_source){.name = name});
    for (size_t point = 0; point < curve->count; point++)
        curve->x[point] = (curve->low[point] + curve->high[point]) / 2;
}

void curve_read_axis(struct curve *curve, struct curve_file *file, const char *name, size_t most)
{
    struct array *axis = open_array(file, name);
    curve->length = axis ? axis->rows : 0;
    curve->count = min_u64(curve->length, most);
    array_close(axis);
    for (size_t point = 0; curve->count && point <= curve->count; point++)
        curve->first[point] = point * curve->length / curve->count;
    place_points(curve, file, name);
}

/* Gives each point the samples of an equal stretch of the trace, which may be none. */
static void deal_samples(struct curve *curve, struct curve_file *file, double origin, double width)
{
    struct array *axis = open_array(file, "sample");
    const struct range all = {0, curve->length};
    size_t point = 0;
    for (size_t i = 0; !file->failed && i < range_piece_count(all, VALUES_AT_ONCE); i++) {
        const struct range part = range_piece(all, VALUES_AT_ONCE, i);
        double samples[VALUES_AT_ONCE];
        file->failed = !axis || !read_values(axis, (struct curve_source){.by_column = true},
                                             all.end, part, samples, file->error);
        for (uint64_t j = part.begin; !file->failed && j < part.end; j++) {
            while (point < curve->count &&
                   samples[j - part.begin] >= origin + (double)point * width)
                curve->first[point++] = j;
        }
    }
    while (point <= curve->count)
        curve->first[point++] = all.end;
    array_close(axis);
}

void curve_read_samples(struct curve *curve, struct curve_file *file, size_t most)
{
    curve_read_axis(curve, file, "sample", most);
    if (curve->count < 2)
        return;
    double step = INFINITY;
    for (size_t point = 1; point < curve->count; point++)
        step = fmin(step, curve->low[point] - curve->high[point - 1]);
    const double places = (curve->high[curve->count - 1] - curve->low[0]) / step + 1;
    if (!(step > 0 && places > (double)curve->length))
        return;
    curve->count = (size_t)fmin(places, (double)most);
    deal_samples(curve, file, curve->low[0], places * step / (double)curve->count);
    place_points(curve, file, "sample");
}
