/* Describing a trace set, and reading its traces, its statistics and its selections. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "service/arguments.h"
#include "service/curves.h"
#include "service/open_sets.h"
#include "traces/field.h"
#include "traces/where.h"

/* Between looks at statistics under way. Each waking takes a little from a capture. */
#define PAUSE_SECONDS 0.01
#define LIVE_PAUSE_SECONDS 0.25
#define SELECTION_ROWS 4096
#define MAX_FIELD_VALUES_SHOWN 64

bool do_describe_traces(struct call *call, struct error *error)
{
    struct lease lease = {0};
    const bool ok = lease_begin(&lease, call, error) &&
                    call_answer(call, json_incref(lease.view->description), error);
    lease_end(&lease);
    return ok;
}

static json_t *list_curves(const struct call *call, const struct trace_set *set, const char *stored,
                           uint64_t rows, struct range samples, struct error *error)
{
    const enum value_type type = set->traces->type;
    const uint64_t count = range_length(samples);
    double *values = allocate(count, sizeof *values, error);
    json_t *curves = values ? json_array() : NULL;
    for (uint64_t row = 0; curves && row < rows; row++) {
        values_widen(stored + row * count * value_size(type), type, count, values);
        for (uint64_t i = 0; i < count; i++) {
            const double value = values[i] * set->scale + set->offset;
            values[i] = set->float_type == VALUE_F32 ? (float)value : value;
        }
        json_array_append_new(
            curves, curve_to_json(call, values, count, (struct abscissa){NULL, samples.begin}));
    }
    free(values);
    return curves;
}

static bool answer_with_traces(struct call *call, const struct input *input, struct range rows,
                               struct read_scratch *scratch, struct error *error)
{
    struct array *traces = input->set->traces;
    const size_t size = value_size(traces->type);
    struct range samples;
    if (!argument_range(call->arguments, "samples", input->samples, &samples, error) ||
        !curves_check_size(call, range_length(rows), range_length(samples), size, error) ||
        !call_answer(
            call, json_pack("{so so}", "traces", json_range(rows), "samples", json_range(samples)),
            error))
        return false;
    if (call_wants_npy(call)) {
        json_object_set_new(call->document, "scale", json_real(input->set->scale));
        json_object_set_new(call->document, "offset", json_real(input->set->offset));
        void *out =
            call_begin_npy(call, traces->type, range_length(rows), range_length(samples), error);
        return out && array_read(traces, rows, samples, out, scratch, error);
    }
    char *stored = allocate(range_length(rows) * range_length(samples), size, error);
    json_t *curves = stored && array_read(traces, rows, samples, stored, scratch, error)
                         ? list_curves(call, input->set, stored, range_length(rows), samples, error)
                         : NULL;
    free(stored);
    return json_object_set_new(call->document, "curves", curves) == 0;
}

/* Texts and keys as hex, a single value as a number, and the rest as a list. */
static json_t *describe_values(const struct field *field, struct range row,
                               struct read_scratch *scratch, struct error *error)
{
    const uint64_t width = field->values->columns;
    if (width > 1 && (field_name_is_cipher_data(field->name) || field->values->type == VALUE_U8)) {
        uint8_t bytes[MAX_FIELD_VALUES_SHOWN];
        char hex[2 * MAX_FIELD_VALUES_SHOWN + 1];
        if (!field_read_bytes(field, row, bytes, scratch, error))
            return NULL;
        hex_encode(bytes, width, hex);
        return json_string(hex);
    }
    double values[MAX_FIELD_VALUES_SHOWN]; /* room for any type */
    if (!array_read(field->values, row, (struct range){0, width}, values, scratch, error))
        return NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < width; i++) {
        const double value = value_at(values, field->values->type, i);
        const bool is_exact_integer = !value_is_float(field->values->type) && fabs(value) < 0x1p53;
        json_array_append_new(list, is_exact_integer ? json_integer((json_int_t)value)
                                                     : json_finite(value));
    }
    json_t *described = json_incref(width == 1 ? json_array_get(list, 0) : list);
    json_decref(list);
    return described;
}

static bool add_fields(json_t *document, const struct trace_set *set, struct range row,
                       struct read_scratch *scratch, struct error *error)
{
    json_t *fields = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < set->field_count; i++) {
        const struct field *field = &set->fields[i];
        json_t *name = json_text(field->name);
        json_t *values = field->values->columns <= MAX_FIELD_VALUES_SHOWN
                             ? describe_values(field, row, scratch, error)
                             : json_null();
        ok = values != NULL;
        json_object_set_new(fields, json_string_value(name), values);
        json_decref(name);
    }
    json_object_set_new(document, "fields", fields);
    return ok;
}

bool do_read_trace(struct call *call, struct error *error)
{
    const uint64_t index = count_of(call->arguments, "index");
    struct range row = {index, index + 1};
    struct read_scratch scratch = {.checks_once = true};
    struct lease lease = {0};
    const bool ok = lease_begin(&lease, call, error) &&
                    fit_range(&row, lease.view->input.traces, "traces", NULL, error) &&
                    answer_with_traces(call, &lease.view->input, row, &scratch, error) &&
                    add_fields(call->document, lease.view->input.set, row, &scratch, error);
    read_scratch_free(&scratch);
    lease_end(&lease);
    return ok;
}

bool do_read_traces(struct call *call, struct error *error)
{
    struct range rows;
    struct read_scratch scratch = {.checks_once = true};
    struct lease lease = {0};
    const bool ok =
        lease_begin(&lease, call, error) &&
        argument_range(call->arguments, "traces", lease.view->input.traces, &rows, error) &&
        answer_with_traces(call, &lease.view->input, rows, &scratch, error);
    read_scratch_free(&scratch);
    lease_end(&lease);
    return ok;
}

/* For the traces that there were at first, since a capture may stay ahead for good. */
static bool await_statistics(struct call *call, struct lease *lease, struct error *error)
{
    const double deadline = clock_seconds() + number_of(call->arguments, "wait");
    for (uint64_t wanted = UINT64_MAX; lease_begin(lease, call, error); lease_end(lease)) {
        const struct input *input = &lease->view->input;
        struct statistics_state state;
        wanted = min_u64(wanted, range_length(input->traces));
        if (range_length(input->samples) > MAX_STATISTICS_SAMPLES)
            return fail_input(error,
                              "statistics are kept for up to %" PRIu64 " samples; choose them with "
                              "set=input.samples=A:B, or submit a job with [stats]",
                              MAX_STATISTICS_SAMPLES);
        if (!statistics_look(lease->statistics, lease->view, input->samples, NULL, &state, error))
            return false;
        const double pause = lease->view->is_growing ? LIVE_PAUSE_SECONDS : PAUSE_SECONDS;
        if (state.traces >= wanted || !service_pause(call->service, pause, deadline))
            return true;
    }
    return false;
}

static bool answer_with_statistics(struct call *call, const struct lease *lease,
                                   struct range samples, struct error *error)
{
    static const char *const names[STATISTIC_COUNT] = {"mean", "std", "min", "max"};
    const uint64_t count = range_length(samples);
    const bool as_npy = call_wants_npy(call);
    double *table = as_npy ? call_begin_npy(call, VALUE_F64, STATISTIC_COUNT, count, error)
                           : allocate(STATISTIC_COUNT * count, sizeof *table, error);
    struct statistics_state state;
    const bool ok =
        table && statistics_look(lease->statistics, lease->view, samples, table, &state, error) &&
        call_answer(call,
                    json_pack("{sI sI sI so}", "traces_used", (json_int_t)state.traces,
                              "traces_stored", (json_int_t)range_length(lease->view->input.traces),
                              "traces_read", (json_int_t)state.traces_read, "samples",
                              json_range(samples)),
                    error);
    for (size_t i = 0; ok && !as_npy && i < STATISTIC_COUNT; i++)
        json_object_set_new(
            call->document, names[i],
            curve_to_json(call, table + i * count, count, (struct abscissa){NULL, samples.begin}));
    if (!as_npy)
        free(table);
    return ok;
}

bool do_read_statistics(struct call *call, struct error *error)
{
    struct range samples;
    struct lease lease = {0};
    const bool ok =
        await_statistics(call, &lease, error) &&
        argument_range(call->arguments, "samples", lease.view->input.samples, &samples, error) &&
        curves_check_size(call, STATISTIC_COUNT, range_length(samples), sizeof(double), error) &&
        answer_with_statistics(call, &lease, samples, error);
    lease_end(&lease);
    return ok;
}

static bool answer_with_selection(struct call *call, const struct where *where, struct range rows,
                                  struct error *error)
{
    const uint64_t limit = count_of(call->arguments, "limit");
    struct read_scratch scratch = {0};
    json_t *indices = json_array();
    json_int_t count = 0;
    bool ok = true;
    for (uint64_t i = 0; ok && i < range_piece_count(rows, SELECTION_ROWS); i++) {
        const struct range piece = range_piece(rows, SELECTION_ROWS, i);
        bool keep[SELECTION_ROWS];
        memset(keep, true, sizeof keep);
        ok = (!call->service->is_stopping || fail_run(error, "the server is stopping")) &&
             where_apply(where, piece, keep, &scratch, error);
        for (uint64_t trace = piece.begin; ok && trace < piece.end; trace++) {
            if (keep[trace - piece.begin] && (uint64_t)count++ < limit)
                json_array_append_new(indices, json_integer((json_int_t)trace));
        }
    }
    ok = ok && call_answer(call,
                           json_pack("{so sI sO}", "traces", json_range(rows), "count", count,
                                     "indices", indices),
                           error);
    json_decref(indices);
    read_scratch_free(&scratch);
    return ok;
}

bool do_select_traces(struct call *call, struct error *error)
{
    struct range rows;
    struct lease lease = {0};
    struct where *where =
        lease_begin(&lease, call, error) &&
                argument_range(call->arguments, "traces", lease.view->input.traces, &rows, error)
            ? where_compile(call_text(call, "where"), lease.view->input.set, "where", error)
            : NULL;
    const bool ok = where && answer_with_selection(call, where, rows, error);
    where_free(where);
    lease_end(&lease);
    return ok;
}
