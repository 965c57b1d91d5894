#include "folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"zarr.json",
                                        "traces/zarr.json",
                                        "traces/c.0.0",
                                        "traces/c.1.0",
                                        "keys/zarr.json",
                                        "keys/c.0.0",
                                        NULL};
    fuzz_folder(files, data, size);
    return 0;
}
