#include "fault.h"

#include <math.h>
#include <time.h>

#include "base/clock.h"

#define LONGEST_NAP_SECONDS 0.05

bool pause_unless(const atomic_bool *stopping, double seconds, struct fault *fault)
{
    const double end = clock_seconds() + seconds;
    while (!atomic_load(stopping)) {
        const double nap = fmin(end - clock_seconds(), LONGEST_NAP_SECONDS);
        if (nap <= 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
    }
    return fail_attempt(fault, FAULT_STOPPED, "stopped");
}
