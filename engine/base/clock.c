#include "base/clock.h"

#include <time.h>

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

struct short_text clock_timestamp_of(uint64_t seconds_since_1970)
{
    const time_t moment = (time_t)seconds_since_1970;
    struct tm parts;
    struct short_text stamp;
    strftime(stamp.text, sizeof stamp.text, "%FT%TZ", gmtime_r(&moment, &parts));
    return stamp;
}

struct short_text clock_timestamp(void)
{
    return clock_timestamp_of((uint64_t)time(NULL));
}

void clock_note_stage(json_t *result, const char *stage, double start)
{
    json_t *stages = json_object_get(result, "stages");
    json_object_set_new(stages, stage,
                        json_real(number_of(stages, stage) + clock_seconds() - start));
}
