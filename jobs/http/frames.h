/* What the events of a stream say. */
#pragma once

#include "service/operations.h"

struct frame_source {
    json_t *set; /* the arguments that name a trace set; NULL for the queue */
    uint64_t signature;
    double next_try; /* after a failure; 0 otherwise */
};

/* A whole server-sent event, to free(). NULL if it is plain that nothing has changed. */
char *frame_make(struct frame_source *source, struct service *service);
