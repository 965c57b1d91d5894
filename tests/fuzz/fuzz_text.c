#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_format(&text_table_format, data, size);

    /* As a field whose name asks for hex, and with the keys that change how it is read. */
    struct error error;
    struct location location = {.path = fuzz_file(data, size), .setting = "input.key"};
    struct array *key = text_table_format.open_array(&location, &error);
    fuzz_read_array(key);
    array_close(key);
    fuzz_input(&(struct input_config){
        .path = (char *)location.path,
        .dataset = size % 2 ? "1" : NULL,
        .transpose = (enum flag_setting)(size % 3),
        .type = size % 5 ? NULL : "float32",
        .text.header_lines = {size % 7 == 0, size % 7 ? 0 : 1},
        .traces = RANGE_ALL,
        .samples = RANGE_ALL,
    });
    return 0;
}
