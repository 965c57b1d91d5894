/* `run` and `check`. */
#include <stdlib.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "run/run.h"

#define STATUS_EXPECTATION_UNMET 3

struct batch {
    struct job **jobs;
    size_t count;
    json_t *documents; /* a plan or a result for each job so far */
};

static bool load_batch(struct batch *batch, const struct request *request, struct error *error)
{
    batch->documents = json_array();
    batch->jobs = allocate(request->operand_count, sizeof *batch->jobs, error);
    for (; batch->jobs && batch->count < request->operand_count; batch->count++) {
        batch->jobs[batch->count] = job_load(request->operands[batch->count], request->overrides,
                                             request->override_count, error);
        if (!batch->jobs[batch->count])
            return false;
    }
    return batch->jobs != NULL;
}

static void free_batch(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        job_free(batch->jobs[i]);
    free(batch->jobs);
    json_decref(batch->documents);
}

/* One job's document stands alone. Several come in a list, under the outcome of the last. */
static json_t *combine_documents(const struct batch *batch)
{
    json_t *last = json_array_get(batch->documents, json_array_size(batch->documents) - 1);
    if (batch->count == 1 || !last)
        return json_incref(last);
    return json_pack("{s:i, s:O, s:O*, s:O}", "schema", RESULT_SCHEMA, "status",
                     json_object_get(last, "status"), "error", json_object_get(last, "error"),
                     "jobs", batch->documents);
}

bool command_check(const struct request *request, struct reply *reply, struct error *error)
{
    struct batch batch = {0};
    bool ok = load_batch(&batch, request, error);
    for (size_t i = 0; ok && i < batch.count; i++) {
        struct run *run = run_prepare(batch.jobs[i], batch.jobs, i, error);
        ok = run != NULL;
        if (ok)
            json_array_append_new(batch.documents, run_describe(run));
        run_close(run);
    }
    for (size_t i = 0; ok && i < batch.count; i++) {
        const json_t *plan = json_array_get(batch.documents, i);
        say_warnings(json_object_get(plan, "warnings"));
        if (request->has[FLAG_JSON])
            continue;
        if (i > 0)
            say_nothing();
        print_plan(batch.jobs[i], plan);
    }
    if (ok)
        reply->document = combine_documents(&batch);
    free_batch(&batch);
    return ok;
}

/* Checks every job, and returns the first one's run so that its input is opened only once. */
static struct run *prepare_batch(const struct batch *batch, struct error *error)
{
    struct run *first = NULL;
    for (size_t i = 0; i < batch->count; i++) {
        struct run *run = run_prepare(batch->jobs[i], batch->jobs, i, error);
        bool ok = run && run_check_folder_free(run, error);
        if (i == 0)
            first = run;
        else
            run_close(run);
        if (!ok) {
            run_close(first);
            return NULL;
        }
    }
    return first;
}

/* Takes over `run`, which is NULL if preparing it failed. */
static bool run_one(struct batch *batch, size_t index, struct run *run, bool quietly,
                    struct error *error)
{
    json_t *result = NULL;
    bool ok = run && run_execute(run, &result, watch_signals(), error);
    run_close(run);
    say_warnings(json_object_get(result, "warnings"));
    if (ok && !quietly) {
        if (index > 0)
            say_nothing();
        print_result(batch->jobs[index], result);
        fflush(stdout);
    }
    json_array_append_new(batch->documents, result ? result : error_document(error));
    size_t left = batch->count - index - 1;
    if (!ok && left)
        text_append(error->message, sizeof error->message, " (%zu later %s not run)", left,
                    left == 1 ? "job was" : "jobs were");
    return ok;
}

static int status_of_expectations(const struct batch *batch)
{
    int status = 0;
    for (size_t i = 0; i < json_array_size(batch->documents); i++) {
        const char *name;
        json_t *outcome;
        json_object_foreach(json_object_get(json_array_get(batch->documents, i), "results"), name,
                            outcome)
        {
            if (!json_is_false(json_object_get(outcome, "expect_met")))
                continue;
            say_aside("tracemill: %s: [%s] does not meet expect = %s", batch->jobs[i]->file, name,
                      text_of(outcome, "expect"));
            status = STATUS_EXPECTATION_UNMET;
        }
    }
    return status;
}

bool command_run(const struct request *request, struct reply *reply, struct error *error)
{
    watch_signals();
    struct batch batch = {0};
    struct run *first = load_batch(&batch, request, error) ? prepare_batch(&batch, error) : NULL;
    bool ok = first != NULL;
    for (size_t i = 0; ok && i < batch.count; i++) {
        struct run *run = i == 0 ? first : run_prepare(batch.jobs[i], NULL, 0, error);
        ok = run_one(&batch, i, run, request->has[FLAG_JSON], error);
    }
    reply->status = status_of_expectations(&batch);
    reply->document = combine_documents(&batch);
    free_batch(&batch);
    return ok;
}
