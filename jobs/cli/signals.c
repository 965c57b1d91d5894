#include "cli/signals.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/progress.h"

/* `timeout` and a closing terminal each send their one signal twice, which is not impatience. */
#define ECHO_MILLISECONDS 100

static struct monitor monitor;
static atomic_llong first_signal_at;

static void ask_to_stop(int number)
{
    long long now = (long long)(clock_seconds() * 1000) + 1;
    long long first = 0;
    if (atomic_compare_exchange_strong(&first_signal_at, &first, now))
        atomic_store(&monitor.stop_signal, number);
    else if (now - first > ECHO_MILLISECONDS)
        _exit(128 + number);
}

struct monitor *watch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        if (numbers[i] == SIGHUP && action.sa_handler == SIG_IGN)
            continue; /* under nohup */
        action = (struct sigaction){.sa_handler = ask_to_stop, .sa_flags = SA_RESTART};
        sigaction(numbers[i], &action, NULL);
    }
    progress_attach(&monitor);
    return &monitor;
}

int stop_signal(void)
{
    return atomic_load(&monitor.stop_signal);
}
