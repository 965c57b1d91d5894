#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "traces/where.h"

#define ROWS 8

static bool read_ones(struct array *array, struct range rows, struct range columns, void *out,
                      struct read_scratch *scratch, struct error *error)
{
    (void)scratch, (void)error;
    memset(out, 1, range_length(rows) * range_length(columns) * value_size(array->type));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct array_ops ops = {.read = read_ones};
    static struct array bytes = {
        .ops = &ops, .name = "bytes", .type = VALUE_U8, .rows = ROWS, .columns = 16};
    static struct array whole = {
        .ops = &ops, .name = "whole", .type = VALUE_I64, .rows = ROWS, .columns = 1};
    static struct array real = {
        .ops = &ops, .name = "real", .type = VALUE_F32, .rows = ROWS, .columns = 1};
    static struct field fields[] = {{.name = "plaintext", .values = &bytes},
                                    {.name = "group", .values = &whole},
                                    {.name = "gain", .values = &real}};
    static const struct trace_set set = {
        .path = "set", .traces = &bytes, .fields = fields, .field_count = COUNT_OF(fields)};
    static struct read_scratch scratch;

    struct error error;
    char *text = strndup((const char *)data, size);
    bool well_formed = where_check_syntax(text, "input.where", &error);
    struct where *where = where_compile(text, &set, "input.where", &error);
    bool keep[ROWS];
    memset(keep, true, sizeof keep);
    if (where &&
        !(well_formed && where_apply(where, (struct range){0, ROWS}, keep, &scratch, &error)))
        abort();
    where_free(where);
    free(text);
    return 0;
}
