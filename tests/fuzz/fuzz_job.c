#include <stdlib.h>

#include "harness.h"
#include "spec/job.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error = {0};
    struct job *job = job_load(fuzz_file(data, size), NULL, 0, &error);
    if (job) {
        json_decref(job_to_json(job));
        free(job_to_ini(job, &error));
    }
    job_free(job);
    return 0;
}
