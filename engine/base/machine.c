#include "base/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/range.h"
#include "base/text.h"

#define UNLIMITED UINT64_MAX

typedef uint64_t limit_reader(const char *folder);

/* The n-th number on a control file's line. "max", -1 and a missing file all mean no limit. */
static uint64_t read_number(const char *folder, const char *name, int n)
{
    char path[PATH_MAX + 128];
    char line[128] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return UNLIMITED;
    char *cursor = fgets(line, sizeof line, file);
    fclose(file);
    long long value = 0;
    for (int i = 0; cursor && i <= n; i++)
        value = strtoll(cursor, &cursor, 10);
    return value > 0 ? (uint64_t)value : UNLIMITED;
}

static uint64_t read_memory_limit(const char *folder)
{
    return min_u64(read_number(folder, "memory.max", 0),
                   read_number(folder, "memory.limit_in_bytes", 0));
}

static uint64_t read_core_limit(const char *folder)
{
    uint64_t quota =
        min_u64(read_number(folder, "cpu.max", 0), read_number(folder, "cpu.cfs_quota_us", 0));
    uint64_t period =
        min_u64(read_number(folder, "cpu.max", 1), read_number(folder, "cpu.cfs_period_us", 0));
    return quota == UNLIMITED || period == UNLIMITED ? UNLIMITED : divide_up(quota, period);
}

/* The tightest limit on any of our groups or their ancestors, in cgroup v1 or v2. */
static uint64_t cgroup_limit(const char *controller, limit_reader *read_limit)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return UNLIMITED;
    uint64_t limit = UNLIMITED;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {
        char *rest = line; /* "id:controllers:path" */
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (!rest || (*controllers && !strstr(controllers, controller)))
            continue;
        char *group = strsep(&rest, "\n");
        for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
            char folder[PATH_MAX + 64];
            *cut = '\0';
            snprintf(folder, sizeof folder, "/sys/fs/cgroup/%.32s%s", controllers, group);
            limit = min_u64(limit, read_limit(folder));
        }
    }
    fclose(groups);
    return limit;
}

unsigned machine_cores(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)min_u64(cores > 0 ? (uint64_t)cores : 1, cgroup_limit("cpu", read_core_limit));
}

uint64_t machine_memory(void)
{
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return min_u64(installed, cgroup_limit("memory", read_memory_limit));
}

uint64_t machine_cache_bytes(unsigned level)
{
    const long bytes = sysconf(level == 2 ? _SC_LEVEL2_CACHE_SIZE : _SC_LEVEL3_CACHE_SIZE);
    return bytes > 0 ? (uint64_t)bytes : level == 2 ? 1 << 20 : 32 << 20;
}

struct line {
    char text[256];
};

/* What follows the label on the first line that starts with it; empty if there is none. */
static struct line read_labelled(const char *path, const char *label)
{
    struct line line;
    struct line value = {""};
    FILE *file = fopen(path, "re");
    while (file && !value.text[0] && fgets(line.text, sizeof line.text, file)) {
        const char *rest = line.text + strlen(label);
        if (text_starts_with(line.text, label)) {
            rest += strspn(rest, " \t:");
            text_append(value.text, sizeof value.text, "%.*s", (int)strcspn(rest, "\n"), rest);
        }
    }
    if (file)
        fclose(file);
    return value;
}

uint64_t machine_peak_memory(void)
{
    return strtoull(read_labelled("/proc/self/status", "VmHWM").text, NULL, 10) * 1024;
}

uint64_t machine_memory_kills(void)
{
    return strtoull(read_labelled("/proc/vmstat", "oom_kill").text, NULL, 10);
}

json_t *machine_describe(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const struct line cpu = read_labelled("/proc/cpuinfo", "model name");
    return json_pack("{so so si sI}", "host", json_text(host), "cpu",
                     json_text(*cpu.text ? cpu.text : NULL), "cores", (int)machine_cores(),
                     "memory_bytes", (json_int_t)machine_memory());
}
