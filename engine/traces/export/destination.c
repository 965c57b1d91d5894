#include "traces/export/destination.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "traces/store/journal.h"

struct path {
    char text[PATH_MAX];
};

bool destination_add(struct destination *destination, const char *path, size_t stem_length,
                     struct error *error)
{
    struct target *grown =
        reallocate(destination->targets, destination->count + 1, sizeof *grown, error);
    if (!grown)
        return false;
    destination->targets = grown;
    grown[destination->count] = (struct target){text_copy(path, error), stem_length, {0}};
    return grown[destination->count++].path != NULL;
}

void destination_free(struct destination *destination)
{
    for (size_t i = 0; i < destination->count; i++) {
        new_file_discard(&destination->targets[i].file);
        free(destination->targets[i].path);
    }
    free(destination->targets);
}

/* An input may be made of files that no setting names, but it has them open. */
static bool is_open_here(const char *path)
{
    DIR *descriptors = opendir("/proc/self/fd");
    bool found = false;
    for (struct dirent *entry; descriptors && !found && (entry = readdir(descriptors));) {
        struct path link = {"/proc/self/fd/"};
        text_append(link.text, sizeof link.text, "%s", entry->d_name);
        found = is_same_file(link.text, path);
    }
    if (descriptors)
        closedir(descriptors);
    return found;
}

static bool is_or_lies_in(const char *path, const char *place)
{
    struct path real;
    if (!realpath(path, real.text))
        return false;
    for (char *end = strchr(real.text, '\0'); end; end = strrchr(real.text, '/')) {
        *end = '\0';
        if (is_same_file(real.text, place))
            return true;
    }
    return false;
}

static bool has_writer(const char *path)
{
    struct error ignored;
    struct staged_file *staged = staged_create_for_reading(path, &ignored);
    bool found = staged && staged_has_writer(staged);
    staged_release(staged);
    return found;
}

static bool check_existing(const char *path, enum existing_policy existing,
                           const struct trace_set *input, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail_input(error, "%s: this is a folder or a device; choose another name", path);
    if (is_or_lies_in(path, input->path) || is_open_here(path))
        return fail_input(error, "%s: this is the input, or a part of it; choose another name",
                          path);
    if (has_writer(path))
        return fail_input(
            error, "%s: a capture is writing this store; wait for it, or choose another name",
            path);
    return existing != EXISTING_REFUSED ||
           fail_input(error,
                      "%s: exists already; add --force to replace it, or choose another name",
                      path);
}

static bool check_room_for(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 && errno != ENOENT)
        return fail_input(error, "%s: %s; choose another name", path, strerror(errno));
    char *folder = path_folder(path, error);
    bool ok =
        folder && (path_exists(folder)
                       ? access(folder, W_OK | X_OK) == 0 ||
                             fail_input(error, "cannot write in %s; choose another folder", folder)
                       : check_room_for(folder, error));
    free(folder);
    return ok;
}

bool destination_check(const struct destination *destination, const struct trace_set *input,
                       struct error *error)
{
    for (size_t i = 0; i < destination->count; i++) {
        const char *path = destination->targets[i].path;
        if (!check_room_for(path, error) ||
            (path_exists(path) && !check_existing(path, destination->existing, input, error)))
            return false;
    }
    return true;
}

bool destination_begin(struct destination *destination, struct error *error)
{
    char *folder = path_folder(destination->targets[0].path, error);
    bool ok = folder && make_folders(folder, error);
    free(folder);
    for (size_t i = 0; ok && i < destination->count; i++)
        ok = new_file_begin_unnamed(&destination->targets[i].file, destination->targets[i].path,
                                    error);
    return ok;
}

/* "set.npz" becomes "set.earlier-1.npz", and "set_keys.npy" "set.earlier-1_keys.npy". */
static struct path earlier_name(const struct target *target, unsigned number)
{
    struct path path = {""};
    text_append(path.text, sizeof path.text, "%.*s.earlier-%u%s", (int)target->stem_length,
                target->path, number, target->path + target->stem_length);
    return path;
}

static unsigned first_free_number(const struct destination *destination)
{
    unsigned number = 1;
    for (size_t i = 0; i < destination->count;) {
        bool taken = path_exists(earlier_name(&destination->targets[i], number).text);
        number += taken;
        i = taken ? 0 : i + 1;
    }
    return number;
}

static struct path journal_of(const char *store)
{
    struct path path = {""};
    text_append(path.text, sizeof path.text, "%s" JOURNAL_SUFFIX, store);
    return path;
}

static bool set_aside(const struct destination *destination, struct warnings *warnings,
                      struct error *error)
{
    unsigned number = first_free_number(destination);
    bool told = false;
    for (size_t i = 0; i < destination->count; i++) {
        const char *path = destination->targets[i].path;
        struct path aside = earlier_name(&destination->targets[i], number);
        if (!path_exists(path))
            continue;
        if (!rename_without_replacing(path, aside.text, error) ||
            (path_exists(journal_of(path).text) &&
             !rename_without_replacing(journal_of(path).text, journal_of(aside.text).text, error)))
            return false;
        if (!told && !warnings_add(warnings, error,
                                   "%s: the earlier file is kept as %s; set overwrite = true to "
                                   "replace it instead",
                                   path, aside.text))
            return false;
        told = true;
    }
    return true;
}

/* The first file leaves first and arrives last, so a kill never leaves a set of old and new. */
bool destination_publish(struct destination *destination, struct warnings *warnings,
                         struct error *error)
{
    for (size_t i = 0; i < destination->count; i++) {
        struct target *target = &destination->targets[i];
        if (!sync_file(target->file.descriptor, target->path, error))
            return false;
        destination->bytes += (uint64_t)lseek(target->file.descriptor, 0, SEEK_END);
    }
    const char *first = destination->targets[0].path;
    bool replaces = destination->existing == EXISTING_REPLACED;
    if (destination->existing == EXISTING_KEPT_ASIDE && !set_aside(destination, warnings, error))
        return false;
    if (replaces && destination->count > 1 && unlink(first) != 0 && errno != ENOENT)
        return fail_to_write(first, error);
    bool replaces_a_file = replaces && path_exists(first);
    for (size_t i = destination->count; i-- > 0;) {
        struct new_file *file = &destination->targets[i].file;
        if (!(replaces ? new_file_replace(file, error) : new_file_publish(file, error)))
            return false;
    }
    if (replaces_a_file)
        unlink(journal_of(first).text);
    return true;
}
