#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fence.h"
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

bool start_writeback(int descriptor, const char *path, struct error *error)
{
    /* It waits for the round before, whose errors a later sync would not report again. */
    return sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) ==
               0 ||
           errno == ENOSYS || errno == EINVAL || errno == EOPNOTSUPP || fail_to_write(path, error);
}

int open_input_file(const char *path, uint64_t *size, struct error *error)
{
    return fence_check(path, error) ? open_own_file(path, size, error) : -1;
}

int open_own_file(const char *path, uint64_t *size, struct error *error)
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

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void path_use_slashes(char *path)
{
    while ((path = strchr(path, '\\')))
        *path = '/';
}

char *path_join(const char *folder, const char *path, struct error *error)
{
    if (path[0] == '/' || folder[0] == '\0' || strcmp(folder, ".") == 0)
        return text_copy(path, error);
    return text_format(error, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", path);
}

char *path_nearest_existing(const char *folder, struct error *error)
{
    char *nearest = text_copy(folder, error);
    while (nearest && !path_exists(nearest) && strcmp(nearest, ".") != 0) {
        char *parent = path_folder(nearest, error);
        free(nearest);
        nearest = parent;
    }
    return nearest;
}

bool check_folder_writable(const char *folder, const char *setting, struct error *error)
{
    const char *other = setting ? setting : "one";
    char *nearest = path_nearest_existing(folder, error);
    struct stat status;
    bool ok =
        nearest &&
        ((stat(nearest, &status) == 0 && S_ISDIR(status.st_mode)) ||
         fail_setting(error, setting, "%s is not a folder; choose another %s", nearest, other)) &&
        (access(nearest, W_OK | X_OK) == 0 ||
         fail_setting(error, setting, "cannot write in the folder %s; choose another %s", nearest,
                      other));
    free(nearest);
    return ok;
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

static struct short_text descriptor_path(int descriptor)
{
    struct short_text path = {""};
    text_append(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* Creates the file under that name, unless it is there already and only lacks one. */
static bool take_hidden_name(struct new_file *file, struct error *error)
{
    const char *slash = strrchr(file->path, '/');
    int folder_length = slash ? (int)(slash + 1 - file->path) : 0;
    bool exists = file->descriptor >= 0;
    for (unsigned attempt = 0;; attempt++) {
        char *hidden = text_format(error, "%.*s.%.200s.%ld-%u.part", folder_length, file->path,
                                   file->path + folder_length, (long)getpid(), attempt);
        if (!hidden)
            return false;
        if (!exists)
            file->descriptor = open(hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        bool named = exists ? linkat(AT_FDCWD, descriptor_path(file->descriptor).text, AT_FDCWD,
                                     hidden, AT_SYMLINK_FOLLOW) == 0
                            : file->descriptor >= 0;
        if (named) {
            file->hidden_path = hidden;
            return true;
        }
        bool may_retry = errno == EEXIST || fail_to_write(file->path, error);
        free(hidden);
        if (!may_retry)
            return false;
    }
}

bool new_file_begin(struct new_file *file, const char *path, struct error *error)
{
    *file = (struct new_file){.descriptor = -1, .path = text_copy(path, error)};
    if (file->path && take_hidden_name(file, error))
        return true;
    new_file_discard(file);
    return false;
}

bool new_file_begin_unnamed(struct new_file *file, const char *path, struct error *error)
{
    char *folder = path_folder(path, error);
    *file = (struct new_file){.descriptor = -1, .path = folder ? text_copy(path, error) : NULL};
    if (folder && file->path)
        file->descriptor = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
    free(folder);
    if (file->descriptor >= 0 && path_exists(descriptor_path(file->descriptor).text))
        return true;
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
    return new_file_begin(file, path, error);
}

static bool rename_over(const char *from, const char *to, struct error *error)
{
    return rename(from, to) == 0 || fail_to_write(to, error);
}

static bool give_name(struct new_file *file, bool replace, struct error *error)
{
    bool ok =
        sync_file(file->descriptor, file->path, error) &&
        (file->hidden_path || take_hidden_name(file, error)) &&
        (replace ? rename_over : rename_without_replacing)(file->hidden_path, file->path, error) &&
        sync_folder_of(file->path, error);
    new_file_discard(file);
    return ok;
}

bool new_file_publish(struct new_file *file, struct error *error)
{
    return give_name(file, false, error);
}

bool new_file_replace(struct new_file *file, struct error *error)
{
    return give_name(file, true, error);
}

void new_file_discard(struct new_file *file)
{
    if (file->path && file->descriptor >= 0)
        close(file->descriptor);
    if (file->hidden_path)
        unlink(file->hidden_path);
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

bool replace_json_file(const char *path, const json_t *document, bool durable, struct error *error)
{
    struct new_file file = {0};
    char *text = json_dumps(document, JSON_INDENT(1));
    const size_t size = text ? strlen(text) : 0;
    bool ok =
        (text || fail_run(error, "out of memory")) && new_file_begin(&file, path, error) &&
        write_at(file.descriptor, text, size, 0, path, error) &&
        write_at(file.descriptor, "\n", 1, size, path, error) &&
        (durable ? new_file_replace(&file, error) : rename_over(file.hidden_path, path, error));
    new_file_discard(&file);
    free(text);
    return ok;
}

bool replace_file(const char *path, const void *data, size_t size, struct error *error)
{
    struct new_file file = {0};
    const bool ok = new_file_begin(&file, path, error) &&
                    write_at(file.descriptor, data, size, 0, path, error) &&
                    new_file_replace(&file, error);
    new_file_discard(&file);
    return ok;
}
