/* The operations of HTTP and MCP. openapi.json gives their routes, arguments and words, so a new
 * one is an entry there, a function, and a row in operations.c. */
#pragma once

#include "service/service.h"

enum refusal {
    REFUSAL_USUAL, /* the error's kind says it all */
    REFUSAL_OUTSIDE,
    REFUSAL_MISSING,
};

/* Set `service` and zero the rest. */
struct call {
    struct service *service;
    json_t *arguments; /* checked, with defaults filled in */
    json_t *document;
    json_t *text; /* if the document has been written out already */
    /* If the answer is no JSON. The document, if there is one, then describes it. */
    char *body;
    size_t body_bytes;
    const char *media_type;
    enum refusal refusal;
};

typedef bool operation_handler(struct call *call, struct error *error);

struct operation {
    /* {"name", "method", "path", "summary", "description", "schema"}, the last for the arguments */
    json_t *facts;
    operation_handler *handle; /* NULL for those that the HTTP server does itself */
    bool is_tool;
};

bool operations_load(struct service *service, struct error *error);
void operations_free(struct service *service);
/* NULL if there is none. */
const struct operation *operation_find(const struct service *service, const char *name);

/* Checks the arguments, which stay the caller's, and performs it. Free the call in any case. */
bool call_perform(struct call *call, const struct operation *operation, json_t *arguments,
                  struct error *error);
void call_free(struct call *call);
/* Takes over the document, and fails if that is NULL for want of memory. */
bool call_answer(struct call *call, json_t *document, struct error *error);
/* False if there is none. */
bool call_answer_as_kept(struct call *call, const struct kept_answer *kept);

/* An argument's text, or NULL. */
static inline const char *call_text(const struct call *call, const char *name)
{
    return json_string_value(json_object_get(call->arguments, name));
}

operation_handler do_get_status, do_follow_job, do_read_log, do_cancel_job, do_retry_job,
    do_list_options, do_check_job, do_submit_job, do_read_result, do_read_curve, do_read_report,
    do_list_history, do_list_benchmarks, do_list_files, do_describe_traces, do_read_trace,
    do_read_traces, do_read_statistics, do_select_traces;
