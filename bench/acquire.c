/* Runs a job's capture loop with nothing behind its buffer, and prints the traces that came out. */
#include <inttypes.h>
#include <stdio.h>

#include "acquisition.h"
#include "base/machine.h"
#include "spec/job.h"

static bool discard_traces(const struct capture_config *config, struct error *error)
{
    struct acquisition acquisition = {0};
    const bool started = acquisition_open(&acquisition, config, machine_cores(), error) &&
                         acquisition_start(&acquisition, 0, error);
    uint64_t traces = 0;
    struct capture_batch batch;
    struct tally tally;
    while (started && ring_take(acquisition.ring, &batch, &tally))
        traces += batch.count;
    printf("%" PRIu64 "\n", traces);
    return acquisition_close(&acquisition, error) && started;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: acquire JOB.ini\n", stderr);
        return 2;
    }
    struct error error = {0};
    struct job_list jobs = {0};
    const bool ok = job_list_load(&jobs, &(struct job_source){.file = argv[1]}, &error) &&
                    discard_traces(&jobs.items[0]->capture, &error);
    if (!ok)
        fprintf(stderr, "acquire: %s\n", error.message);
    job_list_free(&jobs);
    return !ok;
}
