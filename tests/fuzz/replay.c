/* Stands in for libFuzzer: gives the target each file that is named. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "harness.h"

static bool replay(const char *path, struct error *error)
{
    uint64_t size = 0;
    int descriptor = open_input_file(path, &size, error);
    if (descriptor < 0)
        return false;
    uint8_t *data = allocate(size, 1, error);
    bool ok = data && read_at(descriptor, data, size, 0, path, error);
    close(descriptor);
    if (ok)
        LLVMFuzzerTestOneInput(data, size);
    free(data);
    return ok;
}

int main(int count, char **arguments)
{
    struct error error;
    for (int i = 1; i < count; i++) {
        if (!replay(arguments[i], &error)) {
            fprintf(stderr, "%s\n", error.message);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
