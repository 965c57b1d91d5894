#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROWS_READ 64
#define COLUMNS_READ 512

const char *fuzz_file(const uint8_t *data, size_t size)
{
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0)
        descriptor = memfd_create("fuzz", MFD_CLOEXEC);
    if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, data, size, 0) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

static void read_rectangle(struct array *array, struct range rows, struct range columns)
{
    static struct read_scratch scratch;
    struct error error;
    /* Of the exact size, so that one byte too many is caught. */
    void *out =
        allocate(range_length(rows) * range_length(columns), value_size(array->type), &error);
    if (out)
        array_read(array, rows, columns, out, &scratch, &error);
    free(out);
}

void fuzz_read_array(struct array *array)
{
    if (!array || !array->rows || !array->columns)
        return;
    uint64_t rows = min_u64(array->rows, ROWS_READ);
    uint64_t columns = min_u64(array->columns, COLUMNS_READ);
    read_rectangle(array, (struct range){0, rows}, (struct range){0, columns});
    read_rectangle(array, (struct range){array->rows - divide_up(rows, 2), array->rows},
                   (struct range){array->columns - divide_up(columns, 2), array->columns});
}

static void read_set(const struct trace_set *set)
{
    fuzz_read_array(set->traces);
    for (size_t i = 0; i < set->field_count; i++)
        fuzz_read_array(set->fields[i].values);
}

void fuzz_input(const struct input_config *config)
{
    struct input input;
    struct warnings warnings = {0};
    struct error error = {0};
    if (input_open(&input, config, &warnings, &error)) {
        read_set(input.set);
        json_decref(input_describe(&input));
        input_close(&input);
    } else if (!error.message[0]) {
        abort();
    }
    warnings_free(&warnings);
}

void fuzz_format(const struct format *format, const uint8_t *data, size_t size)
{
    struct input_config config = {.traces = RANGE_ALL, .samples = RANGE_ALL};
    struct location location = {
        .path = fuzz_file(data, size), .setting = "input.dataset", .config = &config};
    struct warnings warnings = {0};
    struct error error = {0};
    struct trace_set *set = format->open_set(&location, DIRECTION_UNSET, &warnings, &error);
    if (set)
        read_set(set);
    else if (!error.message[0])
        abort();
    trace_set_close(set);
    warnings_free(&warnings);

    location.config = NULL;
    struct array *array = format->open_array(&location, &error);
    fuzz_read_array(array);
    array_close(array);
}
