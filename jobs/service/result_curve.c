/* One curve out of an analysis's .npz, with the axis that belongs to it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "service/curves.h"
#include "service/result_operations.h"
#include "spec/suggest.h"
#include "traces/bytes/container.h"
#include "traces/formats/numpy/npy_array.h"

#define SECOND_ROUND "second_round_"
#define MEMBER_SUFFIX ".npy"

/* Zero-initialise to begin. */
struct reading {
    struct container *archive;
    struct array *array;
    struct read_scratch scratch;
    double *values, *axis;
    uint64_t count;
    char axis_name[64];
};

static struct array *open_member(const struct reading *reading, const char *name,
                                 struct error *error)
{
    char member[128];
    snprintf(member, sizeof member, "%.100s" MEMBER_SUFFIX, name);
    if (container_has(reading->archive, member))
        return npy_plain_array_open(container_open_file(reading->archive, member, error), error);
    struct names members = {0};
    struct suggestion suggestion = {.wrong = name};
    if (container_list(reading->archive, "", "", &members, error)) {
        for (size_t i = 0; i < members.count; i++) {
            members.items[i][strcspn(members.items[i], ".")] = '\0';
            suggestion_offer(&suggestion, members.items[i]);
        }
        error_set(error, ERROR_INPUT, NULL, "there is no array \"%.60s\"; %s", name,
                  suggestion_text(&suggestion));
    }
    names_free(&members);
    return NULL;
}

static double *read_doubles(struct reading *reading, struct array *array, struct range rows,
                            struct range columns, struct error *error)
{
    const uint64_t count = range_length(rows) * range_length(columns);
    double *values = allocate(count, sizeof *values, error);
    if (values && array_read(array, rows, columns, values, &reading->scratch, error)) {
        values_widen_in_place(values, array->type, count);
        return values;
    }
    free(values);
    return NULL;
}

/* Reports are stacked as they come, so their curves run down the columns. */
static bool read_values(struct reading *reading, const struct call *call, bool is_report,
                        struct error *error)
{
    struct array *array = reading->array;
    const bool runs_down = is_report || array->one_dimensional;
    const uint64_t curves = runs_down ? array->columns : array->rows;
    const uint64_t row = count_of(call->arguments, "row");
    if (row >= curves)
        return fail_input(error, "row: this array has %" PRIu64 " curves, counted from 0", curves);
    reading->count = runs_down ? array->rows : array->columns;
    const struct range one = {row, row + 1};
    const struct range all = {0, reading->count};
    if (curves_check_size(call, 1, reading->count, sizeof(double), error))
        reading->values =
            read_doubles(reading, array, runs_down ? all : one, runs_down ? one : all, error);
    return reading->values != NULL;
}

static bool read_axis(struct reading *reading, const char *name, struct error *error)
{
    const char *prefix = text_starts_with(name, SECOND_ROUND) ? SECOND_ROUND : "";
    const char *own = name + strlen(prefix);
    const char *usual = text_starts_with(own, "report_")                         ? "report_traces"
                        : text_starts_with(own, "peak_")                         ? "guess"
                        : strcmp(own, "power") == 0                              ? "frequency"
                        : container_has(reading->archive, "trace" MEMBER_SUFFIX) ? "trace"
                                                                                 : "sample";
    snprintf(reading->axis_name, sizeof reading->axis_name, "%s%s", prefix, usual);
    struct error absent;
    struct array *axis = open_member(reading, reading->axis_name, &absent);
    const bool fits = axis && axis->one_dimensional && axis->rows == reading->count;
    if (fits)
        reading->axis =
            read_doubles(reading, axis, (struct range){0, axis->rows}, (struct range){0, 1}, error);
    else
        snprintf(reading->axis_name, sizeof reading->axis_name, "%s",
                 strcmp(usual, "guess") == 0 ? usual : "index");
    array_close(axis);
    return !fits || reading->axis;
}

bool do_read_curve(struct call *call, struct error *error)
{
    const char *name = call_text(call, "array");
    char *file = text_format(error, "%s.npz", call_text(call, "section"));
    char *path = file ? find_result_file(call, file, error) : NULL;
    struct reading reading = {.archive = path ? container_open_zip(path, error) : NULL};
    reading.array = reading.archive ? open_member(&reading, name, error) : NULL;
    bool ok = reading.array && read_values(&reading, call, strstr(name, "report_"), error) &&
              read_axis(&reading, name, error) &&
              call_answer(call,
                          curve_to_json(call, reading.values, reading.count,
                                        (struct abscissa){reading.axis, 0}),
                          error);
    json_object_set_new(call->document, "axis", json_string(reading.axis_name));
    json_object_set_new(call->document, "length", json_integer((json_int_t)reading.count));
    free(reading.axis);
    free(reading.values);
    read_scratch_free(&reading.scratch);
    array_close(reading.array);
    container_close(reading.archive);
    free(path);
    free(file);
    return ok;
}
