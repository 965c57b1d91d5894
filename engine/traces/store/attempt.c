#include "traces/store/attempt.h"

#include <time.h>

#define MAX_ATTEMPTS 20
#define PAUSE_NANOSECONDS 5000000

bool attempt_begin(struct attempt *attempt, const char *path, struct error *error)
{
    attempt->staged = staged_create_for_reading(path, error);
    if (!attempt->staged)
        return false;
    attempt->number++;
    fstat(attempt->staged->descriptor, &attempt->status);
    attempt->had_writer = staged_has_writer(attempt->staged);
    return true;
}

static bool was_at_rest(const struct attempt *attempt)
{
    struct stat now;
    return !attempt->had_writer && !staged_has_writer(attempt->staged) &&
           fstat(attempt->staged->descriptor, &now) == 0 &&
           now.st_mtim.tv_sec == attempt->status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == attempt->status.st_mtim.tv_nsec;
}

bool attempt_end(struct attempt *attempt, bool went_well)
{
    bool stands = went_well || attempt->number == MAX_ATTEMPTS || was_at_rest(attempt);
    staged_release(attempt->staged);
    attempt->staged = NULL;
    if (!stands)
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    return stands;
}
