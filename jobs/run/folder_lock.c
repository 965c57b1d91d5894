#include "run/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

static bool fail_in_use(const char *folder, struct error *error)
{
    return fail_setting(error, "job.output",
                        "%s: another job is using this folder; wait for it to end, or choose "
                        "another with --output",
                        folder);
}

bool folder_lock_probe(const char *folder, struct error *error)
{
    char *path = path_join(folder, LOCK_NAME, error);
    if (!path)
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    free(path);
    if (descriptor < 0)
        return true;
    struct flock whole = {.l_type = F_WRLCK};
    bool held = fcntl(descriptor, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    close(descriptor);
    return !held || fail_in_use(folder, error);
}

/* The last holder removes the file, perhaps just after we opened it. */
static bool still_has_name(int descriptor, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static int open_locked(const char *path, const char *folder, struct error *error)
{
    for (;;) {
        int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        struct flock whole = {.l_type = F_WRLCK};
        bool locked = descriptor >= 0 && fcntl(descriptor, F_OFD_SETLK, &whole) == 0;
        if (locked && still_has_name(descriptor, path))
            return descriptor;
        if (!locked && descriptor >= 0 && (errno == EAGAIN || errno == EACCES))
            fail_in_use(folder, error);
        else if (!locked)
            error_set_errno(error, ERROR_FAILED, "%s: cannot lock the output folder", path);
        if (descriptor >= 0)
            close(descriptor);
        if (!locked)
            return -1;
    }
}

bool folder_lock_take(struct folder_lock *lock, const char *folder, struct error *error)
{
    char *path = path_join(folder, LOCK_NAME, error);
    int descriptor = path ? open_locked(path, folder, error) : -1;
    if (descriptor < 0) {
        free(path);
        return false;
    }
    *lock = (struct folder_lock){path, descriptor};
    return true;
}

void folder_lock_release(struct folder_lock *lock)
{
    if (lock->path) {
        unlink(lock->path);
        close(lock->descriptor);
    }
    free(lock->path);
    *lock = (struct folder_lock){0};
}
