#include <stdlib.h>

#include "harness.h"
#include "spec/job.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error = {0};
    struct job_list jobs = {0};
    job_list_load(&jobs, &(struct job_source){.file = fuzz_file(data, size)}, &error);
    for (size_t i = 0; i < jobs.count; i++) {
        json_decref(job_to_json(jobs.items[i]));
        json_decref(job_identity(jobs.items[i]));
        free(job_to_ini(jobs.items[i], &error));
    }
    job_list_free(&jobs);
    return 0;
}
