#include "http/feed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "http/frames.h"

#define CHANNELS_OF_A_VIEWER 2

/* Only feed_refresh removes one, so it can work on them without the lock. */
struct channel {
    struct channel *next;
    struct frame_source source;
    unsigned viewers;
    uint64_t frame_number;
    char *frame;
};

struct feed {
    struct service *service;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct channel *channels;
    uint64_t viewers, frames_sent, frames_lost;
};

struct viewer {
    struct feed *feed;
    struct channel *channels[CHANNELS_OF_A_VIEWER]; /* the second may be NULL */
    uint64_t last_frames[CHANNELS_OF_A_VIEWER];
    uint64_t lost;
};

struct feed *feed_create(struct service *service, struct error *error)
{
    struct feed *feed = allocate(1, sizeof *feed, error);
    if (feed) {
        feed->service = service;
        pthread_mutex_init(&feed->lock, NULL);
        pthread_cond_init(&feed->changed, NULL);
    }
    return feed;
}

static void drop_unwatched(struct feed *feed)
{
    for (struct channel **link = &feed->channels; *link;) {
        struct channel *channel = *link;
        if (channel->viewers) {
            link = &channel->next;
            continue;
        }
        *link = channel->next;
        json_decref(channel->source.set);
        free(channel->frame);
        free(channel);
    }
}

void feed_destroy(struct feed *feed)
{
    if (feed)
        drop_unwatched(feed);
    free(feed);
}

void feed_refresh(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    drop_unwatched(feed);
    struct channel *first = feed->channels;
    pthread_mutex_unlock(&feed->lock);
    for (struct channel *channel = first; channel; channel = channel->next) {
        char *frame = frame_make(&channel->source, feed->service);
        if (!frame || (channel->frame && strcmp(frame, channel->frame) == 0)) {
            free(frame);
            continue;
        }
        pthread_mutex_lock(&feed->lock);
        free(channel->frame);
        channel->frame = frame;
        channel->frame_number++;
        pthread_cond_broadcast(&feed->changed);
        pthread_mutex_unlock(&feed->lock);
    }
}

void feed_wake(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

json_t *feed_describe(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    json_t *description =
        json_pack("{sI sI sI}", "viewers", (json_int_t)feed->viewers, "frames_sent",
                  (json_int_t)feed->frames_sent, "frames_lost", (json_int_t)feed->frames_lost);
    pthread_mutex_unlock(&feed->lock);
    return description;
}

static struct channel *tune_in(struct feed *feed, json_t *set)
{
    struct error ignored;
    struct channel *channel = feed->channels;
    while (channel && channel->source.set != set && !json_equal(channel->source.set, set))
        channel = channel->next;
    if (!channel && (channel = allocate(1, sizeof *channel, &ignored))) {
        *channel = (struct channel){.next = feed->channels, .source.set = json_incref(set)};
        feed->channels = channel;
    }
    if (channel)
        channel->viewers++;
    return channel;
}

struct viewer *viewer_join(struct feed *feed, json_t *set)
{
    struct error ignored;
    pthread_mutex_lock(&feed->lock);
    struct viewer *viewer =
        feed->viewers < MAX_VIEWERS ? allocate(1, sizeof *viewer, &ignored) : NULL;
    if (viewer) {
        *viewer = (struct viewer){
            .feed = feed, .channels = {tune_in(feed, NULL), set ? tune_in(feed, set) : NULL}};
        feed->viewers++;
    }
    pthread_mutex_unlock(&feed->lock);
    return viewer;
}

void viewer_leave(struct viewer *viewer)
{
    pthread_mutex_lock(&viewer->feed->lock);
    for (size_t i = 0; i < CHANNELS_OF_A_VIEWER; i++) {
        if (viewer->channels[i])
            viewer->channels[i]->viewers--;
    }
    viewer->feed->viewers--;
    pthread_mutex_unlock(&viewer->feed->lock);
    free(viewer);
}

/* The newest frame of each channel that has moved on, after a count of those in between. */
static char *take_frames(struct viewer *viewer)
{
    const char *frames[CHANNELS_OF_A_VIEWER] = {"", ""};
    uint64_t lost = 0;
    for (size_t i = 0; i < CHANNELS_OF_A_VIEWER; i++) {
        const struct channel *channel = viewer->channels[i];
        if (!channel || channel->frame_number == viewer->last_frames[i])
            continue;
        if (viewer->last_frames[i])
            lost += channel->frame_number - viewer->last_frames[i] - 1;
        viewer->last_frames[i] = channel->frame_number;
        viewer->feed->frames_sent++;
        frames[i] = channel->frame;
    }
    viewer->lost += lost;
    viewer->feed->frames_lost += lost;
    char notice[80] = "";
    if (lost)
        text_append(notice, sizeof notice, "event: lost\ndata: {\"frames\":%" PRIu64 "}\n\n",
                    viewer->lost);
    struct error ignored;
    return *frames[0] || *frames[1] ? text_format(&ignored, "%s%s%s", notice, frames[0], frames[1])
                                    : NULL;
}

char *viewer_next(struct viewer *viewer)
{
    struct feed *feed = viewer->feed;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    char *text = NULL;
    pthread_mutex_lock(&feed->lock);
    while (!feed->service->is_stopping && !(text = take_frames(viewer)) &&
           pthread_cond_timedwait(&feed->changed, &feed->lock, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&feed->lock);
    return text || feed->service->is_stopping ? text : strdup(":\n\n");
}
