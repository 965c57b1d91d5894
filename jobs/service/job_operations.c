/* Listing the options, and checking and submitting jobs. */
#include <stdlib.h>

#include "queue/submit.h"
#include "run/run.h"
#include "service/places.h"
#include "service/queue_operations.h"
#include "spec/facts.h"
#include "spec/suggest.h"

#define UNNAMED_JOB "job.ini"

bool do_list_options(struct call *call, struct error *error)
{
    const char *name = call_text(call, "section");
    if (!name)
        return call_answer_as_kept(call, &call->service->settings);
    const struct section *section = section_find(name);
    if (section)
        return call_answer(call, json_pack("{s[o]}", "sections", describe_section(section)), error);
    struct suggestion suggestion = {.wrong = name};
    for (size_t i = 0; i < job_section_count; i++)
        suggestion_offer(&suggestion, job_sections[i].name);
    return fail_input(error, "there is no section [%.60s]; %s", name, suggestion_text(&suggestion));
}

static bool load_jobs(struct call *call, struct job_list *jobs, struct error *error)
{
    const char *name = call_text(call, "file");
    const char *text = call_text(call, "text");
    if (!name && !text)
        return fail_input(error, "there is no job; give its `text`, or its `file`");
    struct override overrides[MAX_OVERRIDES];
    char *file = place_resolve(call, name ? name : UNNAMED_JOB, !text, error);
    const struct job_source source = {file, text, overrides, call_overrides(call, overrides)};
    bool ok = file && job_list_load(jobs, &source, error);
    for (size_t i = 0; ok && i < jobs->count; i++)
        ok = place_check_job(call, jobs->items[i], error);
    free(file);
    return ok;
}

bool do_check_job(struct call *call, struct error *error)
{
    const struct run_options options = {.is_queued = true};
    struct job_list jobs = {0};
    json_t *plans = json_array();
    pthread_mutex_lock(&call->service->planning_lock);
    bool ok = load_jobs(call, &jobs, error);
    for (size_t i = 0; ok && i < jobs.count; i++) {
        struct run *run = run_prepare(jobs.items[i], &options, jobs.items, i, error);
        ok = run != NULL;
        if (ok)
            json_array_append_new(plans, run_describe(run));
        run_close(run);
    }
    pthread_mutex_unlock(&call->service->planning_lock);
    ok = ok && call_answer(call, json_pack("{ss sO}", "status", "ok", "jobs", plans), error);
    json_decref(plans);
    job_list_free(&jobs);
    return ok;
}

/* Through a connection of its own, since opening an input may take long and others are looking. */
bool do_submit_job(struct call *call, struct error *error)
{
    struct job_list jobs = {0};
    struct queue queue = {0};
    pthread_mutex_lock(&call->service->planning_lock);
    json_t *ids = load_jobs(call, &jobs, error) && queue_open(&queue, error)
                      ? queue_submit(&queue, &jobs, NULL, error)
                      : NULL;
    pthread_mutex_unlock(&call->service->planning_lock);
    const bool ok =
        ids && call_answer(call,
                           json_pack("{ss so sb so}", "status", "queued", "ids", ids, "has_worker",
                                     queue_is_locked(&queue, WORKERS_LOCK), "warnings",
                                     json_warnings(&queue.warnings)),
                           error);
    queue_close(&queue);
    job_list_free(&jobs);
    forget_status(call->service);
    return ok;
}
