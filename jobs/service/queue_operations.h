/* The queue, less the jobs whose results go outside the folders that are served. */
#pragma once

#include "service/operations.h"

/* The job's row in the queue, new. */
json_t *find_served_job(struct call *call, uint64_t id, struct error *error);
/* After a change, so that the caller's next look at the queue shows it. */
void forget_status(struct service *service);
