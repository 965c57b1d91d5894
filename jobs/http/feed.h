/* The frames of the event streams. Each is made once, for all who watch the same thing, and only
 * the newest is kept: so a viewer that falls behind loses frames, and holds nobody up. */
#pragma once

#include "service/operations.h"

#define MAX_VIEWERS 64

struct feed *feed_create(struct service *service, struct error *error);
/* Once every viewer has left. */
void feed_destroy(struct feed *feed);
/* Makes a frame of whatever has changed. For one thread. */
void feed_refresh(struct feed *feed);
/* So that viewers notice that the service is stopping. */
void feed_wake(struct feed *feed);
/* A new {"viewers", "frames_sent", "frames_lost"}. */
json_t *feed_describe(struct feed *feed);

/* Of the queue, and unless `set` is NULL of the trace set that those arguments name. NULL if there
 * are too many. */
struct viewer *viewer_join(struct feed *feed, json_t *set);
void viewer_leave(struct viewer *viewer);
/* Waits for what to send next, to free(). After a second that is a comment, which shows whether the
 * client is still there. NULL once the service is stopping. */
char *viewer_next(struct viewer *viewer);
