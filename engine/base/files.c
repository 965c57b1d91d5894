#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

bool read_at(int descriptor, void *data, size_t size, uint64_t offset, const char *path,
             struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (count == 0)
            return fail_input(error,
                              "%s: the file ends before byte %" PRIu64
                              ", so it was cut short; copy it again",
                              path, offset + size);
        if (count < 0 && errno != EINTR)
            return fail_errno(error, ERROR_FAILED, "%s: cannot read", path);
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

void error_set_unwritable(struct error *error, const char *path)
{
    bool out_of_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    error_set_errno(error, ERROR_FAILED, "%s: cannot write", path);
    if (out_of_room)
        text_append(error->message, sizeof error->message, "; make room and run again");
}

bool write_at(int descriptor, const void *data, size_t size, uint64_t offset, const char *path,
              struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return fail_to_write(path, error);
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool sync_file(int descriptor, const char *path, struct error *error)
{
    return fsync(descriptor) == 0 || fail_to_write(path, error);
}

int open_input_file(const char *path, uint64_t *size, struct error *error)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        error_set(error, ERROR_INPUT, NULL, "%s: %s; check the path and its permissions", path,
                  strerror(errno));
    } else if (!S_ISREG(status.st_mode)) {
        error_set(error, ERROR_INPUT, NULL, "%s: this is %s; name a file", path,
                  S_ISDIR(status.st_mode) ? "a folder" : "a device or a pipe");
    } else {
        *size = (uint64_t)status.st_size;
        return descriptor;
    }
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

bool path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

char *path_folder(const char *path, struct error *error)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return text_copy(".", error);
    return text_format(error, "%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *path_join(const char *folder, const char *path, struct error *error)
{
    if (path[0] == '/' || folder[0] == '\0' || strcmp(folder, ".") == 0)
        return text_copy(path, error);
    return text_format(error, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", path);
}

static bool make_folder(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ||
               fail_input(error, "%s: this is a file, not a folder; choose another path", path);
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return true;
    return fail_errno(error, errno == ENOSPC ? ERROR_FAILED : ERROR_INPUT,
                      "%s: cannot create the folder", path);
}

bool make_folders(const char *path, struct error *error)
{
    char *partial = text_copy(path, error);
    if (!partial)
        return false;
    bool ok = true;
    for (char *slash = partial; ok && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        ok = make_folder(partial, error);
        *slash = '/';
    }
    free(partial);
    return ok && make_folder(path, error);
}

bool sync_folder_of(const char *path, struct error *error)
{
    char *folder = path_folder(path, error);
    if (!folder)
        return false;
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some network file systems cannot sync a folder, and say EINVAL. */
    bool ok = (descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL)) ||
              fail_errno(error, ERROR_FAILED, "%s: cannot sync the folder", folder);
    if (descriptor >= 0)
        close(descriptor);
    free(folder);
    return ok;
}

bool rename_without_replacing(const char *from, const char *to, struct error *error)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS and some others lack the flag, which leaves a moment between looking and renaming. */
    if (errno == EINVAL || errno == ENOSYS) {
        if (path_exists(to))
            errno = EEXIST;
        else if (rename(from, to) == 0)
            return true;
    }
    if (errno == EEXIST)
        return fail_input(error, "%s: exists already; move it away or choose another name", to);
    return fail_errno(error, ERROR_FAILED, "%s: cannot rename it to %s", from, to);
}

int open_scratch_file(const char *folder, struct error *error)
{
    char *path = text_format(error, "%s/.scratch-XXXXXX", folder);
    if (!path)
        return -1;
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        error_set_errno(error, ERROR_FAILED, "%s: cannot create a scratch file", folder);
    else
        unlink(path);
    free(path);
    return descriptor;
}

bool new_file_begin(struct new_file *file, const char *path, struct error *error)
{
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    *file = (struct new_file){.descriptor = -1, .path = text_copy(path, error)};
    for (unsigned attempt = 0; file->path; attempt++) {
        char *hidden = text_format(error, "%.*s.%.200s.%ld-%u.part", folder_length, path,
                                   path + folder_length, (long)getpid(), attempt);
        if (!hidden)
            break;
        file->descriptor = open(hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file->descriptor >= 0) {
            file->hidden_path = hidden;
            return true;
        }
        bool taken = errno == EEXIST;
        if (!taken)
            error_set_unwritable(error, path);
        free(hidden);
        if (!taken)
            break;
    }
    new_file_discard(file);
    return false;
}

bool new_file_publish(struct new_file *file, struct error *error)
{
    bool ok = sync_file(file->descriptor, file->path, error) &&
              rename_without_replacing(file->hidden_path, file->path, error) &&
              sync_folder_of(file->path, error);
    new_file_discard(file);
    return ok;
}

void new_file_discard(struct new_file *file)
{
    if (file->hidden_path) {
        close(file->descriptor);
        unlink(file->hidden_path);
    }
    free(file->hidden_path);
    free(file->path);
    *file = (struct new_file){.descriptor = -1};
}

bool write_new_file(const char *path, const void *data, size_t size, struct error *error)
{
    struct new_file file = {0};
    if (!new_file_begin(&file, path, error))
        return false;
    if (write_at(file.descriptor, data, size, 0, path, error))
        return new_file_publish(&file, error);
    new_file_discard(&file);
    return false;
}
