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

void monitor_show(struct monitor *monitor, struct progress progress)
{
    if (monitor->show)
        monitor->show(monitor->context, &progress);
}

bool monitor_step(struct monitor *monitor, struct progress progress, struct error *error)
{
    monitor_show(monitor, progress);
    return monitor_check(monitor, error);
}
