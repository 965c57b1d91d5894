#include "base/monitor.h"

#include <string.h>

bool monitor_check(struct monitor *monitor, struct error *error)
{
    int number = atomic_load(&monitor->stop_signal);
    if (number)
        error_set(error, ERROR_STOPPED, NULL, "stopped by signal %d (%s)", number,
                  strsignal(number));
    return !number;
}

bool monitor_step(struct monitor *monitor, struct progress progress, struct error *error)
{
    if (monitor->show)
        monitor->show(monitor->context, &progress);
    return monitor_check(monitor, error);
}
