/* `run`, `merge` and `check`. */
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "cli/request.h"
#include "cli/run_tables.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "run/comparison.h"
#include "run/run.h"
#include "run/shards.h"

struct batch {
    struct job_list jobs;
    struct run_options options;
    json_t *documents; /* a plan or a result for each job so far */
    json_t *sweeps;    /* the table of each that has ended */
};

static bool load_batch(struct batch *batch, const struct request *request, size_t files,
                       struct error *error)
{
    batch->documents = json_array();
    batch->sweeps = json_array();
    batch->options.fresh = request->has[FLAG_FRESH];
    batch->options.ticket = request->values[FLAG_TICKET];
    batch->options.is_queued = request->has[FLAG_TICKET];
    const char *shard = request->values[FLAG_SHARD];
    return (!shard || shard_parse(shard, &batch->options.shard, error)) &&
           request_load_jobs(request, files, &batch->jobs, error);
}

static void free_batch(struct batch *batch)
{
    job_list_free(&batch->jobs);
    json_decref(batch->documents);
    json_decref(batch->sweeps);
}

/* One job's document stands alone. Several come in a list, under the outcome of the last. */
static json_t *combine_documents(const struct batch *batch)
{
    json_t *last = json_array_get(batch->documents, json_array_size(batch->documents) - 1);
    if (!last || (batch->jobs.count == 1 && !batch->jobs.items[0]->sweep.plan))
        return json_incref(last);
    return json_pack("{s:i, s:O, s:O*, s:O, s:O*}", "schema", RESULT_SCHEMA, "status",
                     json_object_get(last, "status"), "error", json_object_get(last, "error"),
                     "jobs", batch->documents, "sweeps",
                     json_array_size(batch->sweeps) ? batch->sweeps : NULL);
}

bool command_check(const struct request *request, struct reply *reply, struct error *error)
{
    struct batch batch = {0};
    bool ok = load_batch(&batch, request, request->operand_count, error);
    batch.options.is_queued = true; /* it may well be for the queue */
    for (size_t i = 0; ok && i < batch.jobs.count; i++) {
        struct run *run =
            run_prepare(batch.jobs.items[i], &batch.options, batch.jobs.items, i, error);
        ok = run != NULL;
        if (ok)
            json_array_append_new(batch.documents, run_describe(run));
        run_close(run);
    }
    for (size_t i = 0; ok && i < batch.jobs.count; i++) {
        const json_t *plan = json_array_get(batch.documents, i);
        say_warnings(json_object_get(plan, "warnings"));
        if (request->has[FLAG_JSON])
            continue;
        if (i > 0)
            say_nothing();
        print_plan(batch.jobs.items[i], plan);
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
    for (size_t i = 0; i < batch->jobs.count; i++) {
        struct run *run =
            run_prepare(batch->jobs.items[i], &batch->options, batch->jobs.items, i, error);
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

/* After a sweep's last job, or one that fails. */
static void compare_sweep(struct batch *batch, size_t index, bool ok, bool quietly)
{
    const json_t *sweep = batch->jobs.items[index]->sweep.plan;
    if (!sweep || batch->options.shard.count ||
        (ok && index + 1 < batch->jobs.count &&
         json_equal(sweep, batch->jobs.items[index + 1]->sweep.plan)))
        return;
    struct error error;
    json_t *table = comparison_make(sweep);
    const size_t first = index - batch->jobs.items[index]->sweep_member;
    for (size_t i = first; i <= index; i++)
        comparison_fill(table, i - first, json_array_get(batch->documents, i));
    if (!comparison_write(table, &error))
        say_aside("warning: %s", error.message);
    if (!quietly)
        print_comparison(table);
    json_array_append_new(batch->sweeps, table);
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
        print_result(batch->jobs.items[index], result);
        fflush(stdout);
    }
    json_array_append_new(batch->documents, result ? result : error_document(error));
    compare_sweep(batch, index, ok, quietly);
    size_t left = batch->jobs.count - index - 1;
    if (!ok && left)
        text_append(error->message, sizeof error->message, " (%zu later %s not run)", left,
                    left == 1 ? "job was" : "jobs were");
    return ok;
}

static int status_of_expectations(const struct batch *batch)
{
    int status = 0;
    for (size_t i = 0; i < batch->jobs.count; i++) {
        const char *name;
        json_t *outcome;
        json_object_foreach(json_object_get(json_array_get(batch->documents, i), "results"), name,
                            outcome)
        {
            if (!json_is_false(json_object_get(outcome, "expect_met")))
                continue;
            say_aside("tracemill: %s: [%s] does not meet expect = %s", batch->jobs.items[i]->file,
                      name, text_of(outcome, "expect"));
            status = STATUS_EXPECTATION_UNMET;
        }
    }
    return status;
}

static bool run_batch(struct batch *batch, const struct request *request, size_t files,
                      struct reply *reply, struct error *error)
{
    bool ok = progress_keep_in_file(request->values[FLAG_PROGRESS], error);
    watch_signals();
    struct run *first =
        ok && load_batch(batch, request, files, error) ? prepare_batch(batch, error) : NULL;
    ok = first != NULL;
    for (size_t i = 0; ok && i < batch->jobs.count; i++) {
        struct run *run =
            i == 0 ? first : run_prepare(batch->jobs.items[i], &batch->options, NULL, 0, error);
        ok = run_one(batch, i, run, request->has[FLAG_JSON], error);
    }
    reply->status = status_of_expectations(batch);
    reply->document = combine_documents(batch);
    free_batch(batch);
    return ok;
}

bool command_run(const struct request *request, struct reply *reply, struct error *error)
{
    struct batch batch = {0};
    return run_batch(&batch, request, request->operand_count, reply, error);
}

bool command_merge(const struct request *request, struct reply *reply, struct error *error)
{
    struct names folders = {0};
    bool ok = true;
    for (size_t i = 1; ok && i < request->operand_count; i++)
        ok = names_add(&folders, request->operands[i], strlen(request->operands[i]), error);
    struct batch batch = {.options.merge = &folders};
    ok = ok && run_batch(&batch, request, 1, reply, error);
    names_free(&folders);
    return ok;
}
