#include "state/fingerprint.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "kernels.h"
#include "traces/formats/format.h"
#include "traces/parts/input_parts.h"

#define ROWS_AT_ONCE 4096
#define PROBE_SAMPLES 64

static uint32_t add_stamp(uint32_t crc, const char *part)
{
    struct error ignored;
    struct stat status = {0};
    char *path = text_copy(part, &ignored);
    if (path) {
        cut_off_member(path);
        stat(path, &status);
    }
    free(path);
    const int64_t stamp[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return kernels_best()->crc32c(crc, stamp, sizeof stamp);
}

/* A store only grows, and its own checksums catch any other change. */
void fingerprint_begin(struct fingerprint *fingerprint, const struct input *input)
{
    *fingerprint = (struct fingerprint){.input = input, .end = input->traces.begin};
    const struct path_list *paths = input_parts_paths(input->parts);
    for (size_t i = 0; strcmp(input->set->format, "store") != 0 && i < paths->count; i++)
        fingerprint->files = add_stamp(fingerprint->files, paths->paths[i]);
}

bool checksum_array(struct array *array, struct range rows, struct range columns, uint32_t *crc,
                    struct error *error)
{
    const size_t row_bytes = range_length(columns) * value_size(array->type);
    struct read_scratch scratch = {0};
    void *values = allocate(min_u64(range_length(rows), ROWS_AT_ONCE), row_bytes, error);
    bool ok = values != NULL;
    for (size_t i = 0; ok && i < range_piece_count(rows, ROWS_AT_ONCE); i++) {
        const struct range piece = range_piece(rows, ROWS_AT_ONCE, i);
        ok = array_read(array, piece, columns, values, &scratch, error);
        *crc = kernels_best()->crc32c(*crc, values, range_length(piece) * row_bytes);
    }
    read_scratch_free(&scratch);
    free(values);
    return ok;
}

/* At traces 0, 1, 3, 7 and so on, each time in another part of the trace. */
static bool add_probes(struct fingerprint *fingerprint, struct range rows, struct error *error)
{
    const struct input *input = fingerprint->input;
    struct array *traces = input->set->traces;
    const uint64_t places = range_piece_count(input->samples, PROBE_SAMPLES);
    for (unsigned probe = 0; probe < (traces->sequential ? 1 : 32); probe++) {
        const uint64_t trace = input->traces.begin + ((uint64_t)1 << probe) - 1;
        const struct range samples =
            range_piece(input->samples, PROBE_SAMPLES, places * ((probe * 13 + 16) % 32) / 32);
        if (range_contains(rows, trace) && !checksum_array(traces, (struct range){trace, trace + 1},
                                                           samples, &fingerprint->probes, error))
            return false;
    }
    return true;
}

static uint32_t checksum_rejects(const struct input *input, uint64_t end)
{
    if (!input->rejected)
        return 0;
    const uint8_t last = input->rejected[end / 8] & (uint8_t)((1U << end % 8) - 1);
    return kernels_best()->crc32c(kernels_best()->crc32c(0, input->rejected, end / 8), &last, 1);
}

static void forget_traces(struct fingerprint *fingerprint)
{
    *fingerprint = (struct fingerprint){.input = fingerprint->input,
                                        .files = fingerprint->files,
                                        .end = fingerprint->input->traces.begin};
}

json_t *fingerprint_take(struct fingerprint *fingerprint, uint64_t end, struct error *error)
{
    const struct input *input = fingerprint->input;
    const struct trace_set *set = input->set;
    if (end < fingerprint->end)
        forget_traces(fingerprint);
    const struct range rows = {fingerprint->end, end};
    json_t *fields = json_object();
    bool ok = add_probes(fingerprint, rows, error);
    for (size_t i = 0; ok && i < set->field_count; i++) {
        struct array *values = set->fields[i].values;
        ok = checksum_array(values, rows, (struct range){0, values->columns},
                            &fingerprint->fields[i], error);
        json_t *name = json_text(set->fields[i].name);
        json_object_set_new(fields, json_string_value(name), json_integer(fingerprint->fields[i]));
        json_decref(name);
    }
    fingerprint->end = end;
    if (!ok) {
        forget_traces(fingerprint);
        json_decref(fields);
        return NULL;
    }
    return json_pack("{so so ss sf sf sI sI sI so}", "traces",
                     json_range((struct range){input->traces.begin, end}), "samples",
                     json_range(input->samples), "type", value_type_name(set->traces->type),
                     "scale", set->scale, "offset", set->offset, "files",
                     (json_int_t)fingerprint->files, "probes", (json_int_t)fingerprint->probes,
                     "rejects", (json_int_t)checksum_rejects(input, end), "fields", fields);
}
