/* Raw binary has no header to parse, so the bytes choose the layout and a field's source too. */
#include <stdio.h>

#include "harness.h"

#define LAYOUT_BYTES 5
#define SOURCE_BYTES 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *const types[] = {"int8", "uint16be", "<i4", "float32", ">f8"};
    if (size < LAYOUT_BYTES + SOURCE_BYTES)
        return 0;
    char source[64];
    snprintf(source, sizeof source, "suffix[%.*s", SOURCE_BYTES, (const char *)data + LAYOUT_BYTES);
    struct field_source field = {
        .name = "gain", .setting = "input.field.gain", .source = source, .folder = "/nonexistent"};
    fuzz_input(&(struct input_config){
        .path = (char *)fuzz_file(data, size),
        .type = types[data[0] % COUNT_OF(types)],
        .record = {data[1], {true, data[2]}, {true, data[3]}, {true, data[4]}},
        .traces = {0, 1},
        .samples = RANGE_ALL,
        .fields = &field,
        .field_count = 1,
    });
    return 0;
}
