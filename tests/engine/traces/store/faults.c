#include "faults.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool kills, tears, clock_races;
static long faulty_call; /* 0: none */
static atomic_long calls;

void faults_arm(const char *fault, long call)
{
    kills = strncmp(fault, "full", 4) != 0;
    tears = strncmp(fault, "kill", 4) != 0;
    faulty_call = call;
    calls = 0;
}

__attribute__((constructor)) static void arm_from_environment(void)
{
    const char *setting = getenv("TRACEMILL_FAULT");
    if (setting && strchr(setting, ' '))
        faults_arm(setting, strtol(strchr(setting, ' '), NULL, 10));
    clock_races = getenv("TRACEMILL_RACING_CLOCK") != NULL;
}

static bool fails(void)
{
    if (!faulty_call || ++calls < faulty_call)
        return false;
    if (kills)
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset)
{
    if (tears && calls + 1 == faulty_call)
        syscall(SYS_pwrite64, descriptor, data, size / 2, offset);
    return fails() ? -1 : syscall(SYS_pwrite64, descriptor, data, size, offset);
}

int ftruncate(int descriptor, off_t size)
{
    return fails() ? -1 : (int)syscall(SYS_ftruncate, descriptor, size);
}

int fsync(int descriptor)
{
    (void)descriptor;
    return fails() ? -1 : 0;
}

int sync_file_range(int descriptor, off_t offset, off_t size, unsigned flags)
{
    (void)offset, (void)size, (void)flags;
    return fsync(descriptor);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return fails() ? -1 : (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlink(const char *path)
{
    fails();
    return unlinkat(AT_FDCWD, path, 0);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static atomic_long readings;
    int outcome = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock_races && clock == CLOCK_MONOTONIC)
        time->tv_sec += 2 * ++readings;
    return outcome;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
