#include "service/service.h"

#include <malloc.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fence.h"
#include "service/open_sets.h"
#include "service/operations.h"
#include "spec/facts.h"

#define HOUSEKEEPING_MILLISECONDS 200

static bool add_folder(struct names *folders, const char *folder, struct error *error)
{
    struct stat status;
    char *real = realpath(folder, NULL);
    if (!real)
        return fail_errno(error, ERROR_INPUT, "%s: cannot serve this folder", folder);
    const bool ok = stat(real, &status) == 0 && S_ISDIR(status.st_mode)
                        ? names_add(folders, real, strlen(real), error)
                        : fail_input(error, "%s: this is a file; name its folder", folder);
    free(real);
    return ok;
}

/* Closes files that nobody has asked for lately, and returns memory when the calls pause. */
static void *keep_house(void *context)
{
    struct service *service = context;
    for (bool has_litter = false; !service->is_stopping;) {
        poll(NULL, 0, HOUSEKEEPING_MILLISECONDS);
        has_litter |= set_table_tidy(service->sets);
        const bool is_busy = atomic_exchange(&service->was_used, false);
        if (has_litter && !is_busy)
            malloc_trim(0);
        has_litter = is_busy;
    }
    return NULL;
}

struct service *service_open(const char *const *folders, size_t count, struct error *error)
{
    struct service *service = allocate(1, sizeof *service, error);
    if (!service)
        return NULL;
    /* With a heap for each thread, memory that was freed would stay with the process. */
    mallopt(M_ARENA_MAX, 1);
    json_object_seed(0);
    pthread_mutex_init(&service->queue_lock, NULL);
    pthread_mutex_init(&service->planning_lock, NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < max_u64(count, 1); i++)
        ok = add_folder(&service->folders, count ? folders[i] : ".", error);
    service->sets = ok ? set_table_create(error) : NULL;
    if (service->sets && queue_open(&service->queue, error) && operations_load(service, error)) {
        kept_answer_set(&service->settings, json_pack("{so}", "sections", describe_sections()));
        fence_put_up(&service->folders);
        service->has_housekeeper =
            pthread_create(&service->housekeeper, NULL, keep_house, service) == 0 ||
            fail_run(error, "cannot start a thread; raise the limit on processes");
    }
    if (service->has_housekeeper)
        return service;
    service_close(service);
    return NULL;
}

void service_close(struct service *service)
{
    if (!service)
        return;
    service->is_stopping = true;
    if (service->has_housekeeper)
        pthread_join(service->housekeeper, NULL);
    set_table_destroy(service->sets);
    fence_put_up(NULL);
    operations_free(service);
    kept_answer_set(&service->status, NULL);
    kept_answer_set(&service->settings, NULL);
    queue_close(&service->queue);
    names_free(&service->folders);
    free(service);
}

bool service_pause(struct service *service, double seconds, double deadline)
{
    const double left = deadline - clock_seconds();
    if (service->is_stopping || left <= 0)
        return false;
    poll(NULL, 0, (int)ceil(1000 * fmin(seconds, left)));
    return true;
}

void kept_answer_set(struct kept_answer *kept, json_t *document)
{
    json_decref(kept->document);
    json_decref(kept->text);
    char *text = json_dumps(document, JSON_COMPACT);
    *kept = (struct kept_answer){document, json_string_nocheck(text)};
    free(text);
}
