#include "folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"p.cwp", "d/s.cfg", "d/traces.npy", "d/textin.npy", NULL};
    fuzz_folder(files, data, size);
    return 0;
}
