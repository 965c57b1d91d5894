#include "support/npy_file.h"

#include <stdio.h>

#include "support/unit.h"

void write_npy(const char *path, const char *type, const char *shape, const void *values,
               size_t size)
{
    char text[128];
    int length = snprintf(text, sizeof text,
                          "{'descr': '%s', 'fortran_order': False, 'shape': %s}\n", type, shape);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fprintf(file, "\x93NUMPY\1%c%c%c%s", 0, length, 0, text);
    assert_int_equal(fwrite(values, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}
