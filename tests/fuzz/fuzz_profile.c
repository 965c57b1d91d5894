#include "harness.h"
#include "spec/profile_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct scpi_profile *profile = profile_file_read(fuzz_file(data, size), &error);
    if (profile)
        json_decref(scpi_profile_to_json(profile));
    scpi_profile_free(profile);
    return 0;
}
