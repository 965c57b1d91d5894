/* What `serve` and `mcp` share: the folders, the queue and the open trace sets. Any number of
 * threads may call its operations. A process has one at a time. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/names.h"
#include "queue/database.h"

/* One that many ask for, written out once. */
struct kept_answer {
    json_t *document;
    json_t *text; /* a string */
};

struct service {
    struct names folders; /* real paths; relative ones start at the first */
    struct operation *operations;
    size_t operation_count;
    struct set_table *sets;
    struct kept_answer settings;

    pthread_mutex_t queue_lock; /* for the next three */
    struct queue queue;
    struct kept_answer status;
    double status_expires;

    pthread_mutex_t planning_lock; /* probing devices is not for two threads at once */
    atomic_bool is_stopping;       /* calls that wait give up */
    atomic_bool was_used;
    bool has_housekeeper;
    pthread_t housekeeper;
};

/* With no folders, the working folder. */
struct service *service_open(const char *const *folders, size_t count, struct error *error);
/* Once every call has returned. */
void service_close(struct service *service);

/* Sleeps for a call that waits, unless it is time to give up. */
bool service_pause(struct service *service, double seconds, double deadline);

/* Takes over the document, which may be NULL, in place of the earlier one. */
void kept_answer_set(struct kept_answer *kept, json_t *document);
