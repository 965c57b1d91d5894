#include "queue/batch_script.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/files.h"
#include "queue/entries.h"
#include "queue/job_process.h"

/* Slurm sends USR1 to the shell alone, shortly before time runs out, and TERM to the program too.
 * Either interrupts `wait`, which gives 127 for a child that it has reported already. */
static const char supervision[] =
    "child=$! status=127 interrupted=yes\n"
    "trap 'late=yes interrupted=yes; kill -TERM $child' USR1\n"
    "trap 'interrupted=yes' TERM\n"
    "while [ \"$interrupted\" ]; do\n"
    "    interrupted=\n"
    "    wait $child\n"
    "    waited=$?\n"
    "    [ $waited = 127 ] || status=$waited\n"
    "done\n"
    "if [ \"$late\" ] && [ $status = 143 ]; then scontrol requeue \"$self\"; fi\n"
    "[ $status != 3 ] || status=0 # an unmet expectation is still done\n"
    "exit $status\n";

static void put_assignment(FILE *file, const char *name, const char *value)
{
    fprintf(file, "%s='", name);
    for (; *value; value++) {
        if (*value == '\'')
            fputs("'\\''", file);
        else
            fputc(*value, file);
    }
    fputs("'\n", file);
}

static void put_command(FILE *file, enum batch_step step, uint64_t shards)
{
    if (step == STEP_SHARD)
        fprintf(file,
                "self=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\n"
                "\"$program\" run " JOB_COPY_NAME " --shard \"$SLURM_ARRAY_TASK_ID/%" PRIu64 "\" "
                "--progress \"" SHARD_PROGRESS_STEM "$SLURM_ARRAY_TASK_ID.json\"",
                shards);
    else
        fprintf(file,
                "self=$SLURM_JOB_ID\n\"$program\" %s " JOB_COPY_NAME " --progress " PROGRESS_NAME,
                step == STEP_MERGE ? "merge" : "run");
    fputs(" --ticket \"$ticket\" &\n", file);
}

char *batch_script_write(const struct queue *queue, const json_t *row, enum batch_step step,
                         uint64_t shards, struct error *error)
{
    static const char *const names[] = {"run.sh", "shard.sh", "merge.sh"};
    char *program = own_program(error);
    char *path = program ? queue_job_path(queue, count_of(row, "id"), names[step], error) : NULL;
    FILE *file = path ? fopen(path, "we") : NULL;
    if (file) {
        fputs("#!/bin/sh\n", file);
        put_assignment(file, "program", program);
        put_assignment(file, "ticket", text_of(row, "ticket"));
        put_assignment(file, "export TRACEMILL_HOME", queue->home);
        fprintf(file, "cd \"$TRACEMILL_HOME/jobs/%" PRIu64 "\" || exit 1\nlate=\n",
                count_of(row, "id"));
        put_command(file, step, shards);
        fputs(supervision, file);
    }
    free(program);
    const bool written = file && !ferror(file);
    if (!path || (file && fclose(file) == 0 && written))
        return path;
    error_set_unwritable(error, path);
    free(path);
    return NULL;
}
