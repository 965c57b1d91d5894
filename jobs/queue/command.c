#include "queue/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

static char *read_all(int descriptor, const char *name, struct error *error)
{
    const size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
    char *text = allocate(size + 1, 1, error);
    if (text && read_at(descriptor, text, size, 0, name, error))
        return text;
    free(text);
    return NULL;
}

static bool run_to_end(const char *const *arguments, const int *outputs, int *status,
                       struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, outputs[0], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, outputs[1], STDERR_FILENO);
    pid_t pid = 0;
    errno = posix_spawnp(&pid, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    const bool started =
        errno == 0 || fail_errno(error, ERROR_FAILED, "cannot run %s", arguments[0]);
    posix_spawn_file_actions_destroy(&actions);
    while (started && waitpid(pid, status, 0) < 0 && errno == EINTR)
        continue;
    return started;
}

char *command_output(const char *const *arguments, struct error *error)
{
    const int outputs[] = {memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC)};
    int status = -1;
    char *text = run_to_end(arguments, outputs, &status, error)
                     ? read_all(outputs[status != 0], arguments[0], error)
                     : NULL;
    close(outputs[0]);
    close(outputs[1]);
    if (!text || status == 0)
        return text;
    for (char *end = strchr(text, '\n'); end; end = strchr(end, '\n'))
        *end = end[1] ? ' ' : '\0';
    error_set(error, ERROR_FAILED, NULL, "%s failed: %.1000s", arguments[0], text);
    free(text);
    return NULL;
}
