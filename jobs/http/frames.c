#include "http/frames.h"

#include <stdlib.h>

#include "base/clock.h"
#include "service/open_sets.h"

#define POINTS_OF_NEWEST 512
#define RETRY_SECONDS 1 /* a writer may let go of a file without changing it */

static json_t *ask(struct service *service, const char *name, json_t *arguments,
                   struct error *error)
{
    struct call call = {.service = service};
    json_t *document = call_perform(&call, operation_find(service, name), arguments, error)
                           ? json_incref(call.document)
                           : NULL;
    call_free(&call);
    return document;
}

static json_t *describe_set(struct service *service, json_t *set, struct error *error)
{
    json_t *description = ask(service, "describe_traces", set, error);
    if (!description)
        return NULL;
    const uint64_t traces = count_of(description, "traces");
    json_t *arguments =
        json_pack("{sI si}", "index", (json_int_t)traces - 1, "points", POINTS_OF_NEWEST);
    json_object_update(arguments, set);
    struct error ignored; /* there may be none yet, or the set's range may leave it out */
    json_t *frame = json_pack("{sI sI sb so?}", "traces", (json_int_t)traces, "samples",
                              (json_int_t)count_of(description, "samples"), "unfinished",
                              flag_of(json_object_get(description, "provenance"), "unfinished"),
                              "newest", ask(service, "read_trace", arguments, &ignored));
    json_decref(arguments);
    json_decref(description);
    return frame;
}

/* Without opening the set, so that watching one does not keep its owner from writing it. */
static bool may_have_changed(struct frame_source *source, struct service *service)
{
    struct error ignored;
    struct call call = {.service = service, .arguments = source->set};
    const uint64_t earlier = source->signature;
    call_set_signature(&call, &source->signature, &ignored);
    return source->signature != earlier || (source->next_try && clock_seconds() > source->next_try);
}

char *frame_make(struct frame_source *source, struct service *service)
{
    if (source->set && !may_have_changed(source, service))
        return NULL;
    struct error error = {0};
    json_t *data = source->set ? describe_set(service, source->set, &error)
                               : ask(service, "get_status", NULL, &error);
    source->next_try = data ? 0 : clock_seconds() + RETRY_SECONDS;
    if (!data)
        data = json_pack("{so}", "error", json_text(error.message));
    char *line = json_dumps(data, JSON_COMPACT);
    char *frame = line ? text_format(&error, "event: %s\ndata: %s\n\n",
                                     source->set ? "traces" : "status", line)
                       : NULL;
    free(line);
    json_decref(data);
    return frame;
}
