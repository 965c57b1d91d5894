#include "backend/opencl/device_list.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define PROBE_SECONDS 60 /* eight idle GPUs can take a good part of this to wake */
#define LIFETIME_SECONDS 86400

static void note_files(FILE *key, const char *folder, const char *pattern)
{
    char path[4096] = "";
    text_append(path, sizeof path, "%s%s", folder, pattern);
    glob_t found = {0};
    struct stat status;
    glob(path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (stat(found.gl_pathv[i], &status) == 0)
            fprintf(key, "%s %lld %lld.%ld %d\n", found.gl_pathv[i], (long long)status.st_size,
                    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                    access(found.gl_pathv[i], R_OK));
    }
    globfree(&found);
}

/* Whatever decides which drivers load and what they show. Installing one rewrites ld.so.cache. */
static char *make_key(void)
{
    static const char *const variables[] = {
        "OCL*",  "OPENCL*",       "POCL_DEVICES=*", "POCL_M*", "RUSTICL*", "*_VISIBLE_DEVICES=*",
        "GPU_*", "ZE_AFFINITY_*", "SLURM_*_GPUS=*", "LD_*"};
    static const char *const files[] = {"/etc/OpenCL/vendors/*", "/etc/ld.so.cache",
                                        "/dev/nvidia[0-9]*", "/dev/dri/render*", "/dev/kfd"};
    char *text = NULL;
    size_t size = 0;
    FILE *key = open_memstream(&text, &size);
    if (!key)
        return NULL;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    fprintf(key, "%s %s\n", TRACEMILL_VERSION, host);
    for (char **entry = environ; *entry; entry++) {
        for (size_t i = 0; i < COUNT_OF(variables); i++) {
            if (fnmatch(variables[i], *entry, 0) == 0)
                fprintf(key, "%s\n", *entry);
        }
    }
    for (size_t i = 0; i < COUNT_OF(files); i++)
        note_files(key, "", files[i]);
    const char *vendors = getenv("OCL_ICD_VENDORS");
    if (vendors) {
        note_files(key, vendors, "");
        note_files(key, vendors, "/*.icd");
    }
    fclose(key);
    return text;
}

static json_t *probe_here(void)
{
    cl_device_id ids[MAX_DEVICES];
    return opencl_probe(ids);
}

_Noreturn static void answer_as_child(int answer)
{
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    _exit(json_dumpfd(probe_here(), answer, 0) == 0 ? 0 : 1);
}

/* False if it had to be killed. One that is stuck inside the kernel is not waited for. */
static bool await_child(pid_t child)
{
    const double deadline = clock_seconds() + PROBE_SECONDS;
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (clock_seconds() > deadline) {
            kill(child, SIGKILL);
            return false;
        }
        poll(NULL, 0, 1);
    }
    return true;
}

/* A driver does not survive a fork, so a process that has one already asks it directly. */
static json_t *probe_in_child(bool *answered)
{
    *answered = true;
    if (opencl_is_loaded())
        return probe_here();
    int answer = memfd_create("devices", MFD_CLOEXEC);
    pid_t child = answer >= 0 ? fork() : -1;
    if (child == 0)
        answer_as_child(answer);
    const char *failure = "no process could be started to list the OpenCL devices";
    json_t *list = NULL;
    if (child > 0) {
        failure = await_child(child) ? "an OpenCL driver crashed while listing its devices"
                                     : "an OpenCL driver hung while listing its devices";
        lseek(answer, 0, SEEK_SET);
        list = json_loadfd(answer, 0, NULL);
    }
    if (answer >= 0)
        close(answer);
    *answered = list != NULL;
    return list ? list : opencl_empty_list(failure);
}

static json_t *load_list(const char *key)
{
    size_t size = 0;
    char *text = cache_load("devices", key, &size);
    json_t *entry = text ? json_loadb(text, size, 0, NULL) : NULL;
    json_int_t age = time(NULL) - json_integer_value(json_object_get(entry, "time"));
    json_t *list = json_object_get(entry, "list");
    list = age >= 0 && age < LIFETIME_SECONDS ? json_incref(list) : NULL;
    json_decref(entry);
    free(text);
    return list;
}

static void store_list(const char *key, json_t *list)
{
    json_t *entry = json_pack("{sI sO}", "time", (json_int_t)time(NULL), "list", list);
    char *text = json_dumps(entry, JSON_COMPACT);
    if (text)
        cache_store("devices", key, text, strlen(text));
    free(text);
    json_decref(entry);
}

json_t *device_list_get(bool fresh)
{
    char *key = make_key();
    json_t *list = key && !fresh ? load_list(key) : NULL;
    if (!list) {
        bool answered; /* Ctrl-C or a busy driver must not hide the devices for a day */
        list = probe_in_child(&answered);
        if (key && answered)
            store_list(key, list);
    }
    free(key);
    return list;
}

void device_list_forget(void)
{
    char *key = make_key();
    if (key)
        cache_forget("devices", key);
    free(key);
}
