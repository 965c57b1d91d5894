#include "traces/bytes/container.h"

#include <dirent.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "traces/bytes/zip.h"

struct container {
    atomic_uint references;
    struct zip zip;  /* without a file for a folder */
    char *root;      /* what goes before a name: "", or it ends in a slash */
    char *real_root; /* NULL where names may lead anywhere */
};

static struct container *create(struct error *error)
{
    struct container *container = allocate(1, sizeof *container, error);
    if (container)
        atomic_init(&container->references, 1);
    return container;
}

static char *with_slash(const char *folder, struct error *error)
{
    return text_format(error, "%s%s", folder, !folder[0] || text_ends_with(folder, "/") ? "" : "/");
}

struct container *container_open_folder(const char *folder, bool allow_external,
                                        struct error *error)
{
    char real[PATH_MAX];
    if (!realpath(folder[0] ? folder : ".", real)) {
        error_set_errno(error, ERROR_INPUT, "%s: cannot open this folder", folder);
        return NULL;
    }
    struct container *container = create(error);
    if (!container)
        return NULL;
    container->root = with_slash(strcmp(folder, ".") == 0 ? "" : folder, error);
    container->real_root = allow_external ? NULL : with_slash(real, error);
    if (container->root && (container->real_root || allow_external))
        return container;
    container_close(container);
    return NULL;
}

struct container *container_open_beside(const char *path, bool allow_external, struct error *error)
{
    char *folder = path_folder(path, error);
    struct container *container =
        folder ? container_open_folder(folder, allow_external, error) : NULL;
    free(folder);
    return container;
}

static char *common_folder(const struct zip *zip, struct error *error)
{
    const char *first = NULL;
    size_t length = 0;
    for (size_t i = 0; i < zip->count; i++) {
        const char *name = zip->entries[i].name;
        if (text_starts_with(name, "__MACOSX/"))
            continue;
        if (!first) {
            first = name;
            length = strlen(name);
        }
        while (length && (first[length - 1] != '/' || strncmp(first, name, length) != 0))
            length--;
    }
    return text_format(error, "%.*s", (int)length, first ? first : "");
}

struct container *container_open_zip(const char *path, struct error *error)
{
    struct container *container = create(error);
    if (container && zip_open(&container->zip, path, error))
        container->root = common_folder(&container->zip, error);
    if (container && container->root)
        return container;
    container_close(container);
    return NULL;
}

struct container *container_share(struct container *container)
{
    atomic_fetch_add(&container->references, 1);
    return container;
}

void container_close(struct container *container)
{
    if (!container || atomic_fetch_sub(&container->references, 1) > 1)
        return;
    zip_close(&container->zip);
    free(container->root);
    free(container->real_root);
    free(container);
}

/* A name that is too long is cut short, and then is refused by the system or matches nothing. */
struct full_name {
    char text[PATH_MAX + 1];
};

static void complete(struct full_name *full, const struct container *container, const char *name)
{
    while (text_starts_with(name, "./"))
        name += 2;
    full->text[0] = '\0';
    text_append(full->text, sizeof full->text, "%s%s", name[0] == '/' ? "" : container->root, name);
}

bool container_has(const struct container *container, const char *name)
{
    struct full_name full;
    complete(&full, container, name);
    struct stat status;
    return container->zip.file ? zip_find(&container->zip, full.text) != NULL
                               : lstat(full.text, &status) == 0;
}

static bool stays_inside(const struct container *container, const char *path, struct error *error)
{
    char real[PATH_MAX + 1];
    if (!container->real_root)
        return true;
    if (!realpath(path, real))
        return fail_errno(error, ERROR_INPUT,
                          "%s: restore this part of the set, for it cannot be opened", path);
    text_append(real, sizeof real, "/");
    return text_starts_with(real, container->real_root) ||
           fail_input(error,
                      "%s: this leads outside the set's own folder, %s; " ALLOW_EXTERNAL_REMEDY,
                      path, container->real_root);
}

struct source *container_open_file(const struct container *container, const char *name,
                                   struct error *error)
{
    struct full_name full;
    complete(&full, container, name);
    if (!container->zip.file)
        return stays_inside(container, full.text, error) ? source_open_file(full.text, error)
                                                         : NULL;
    const struct zip_entry *entry = zip_find(&container->zip, full.text);
    if (entry)
        return zip_open_member(&container->zip, entry, error);
    error_set(error, ERROR_INPUT, NULL,
              "%s: it lacks %s, and nothing outside an archive is read; pack the whole set again",
              container->zip.file->name, full.text);
    return NULL;
}

char *container_read_text(const struct container *container, const char *name, struct error *error)
{
    struct source *source = container_open_file(container, name, error);
    char *text = source ? source_read_text(source, error) : NULL;
    source_close(source);
    return text;
}

static bool list_archive(const struct zip *zip, struct full_name *folder, const char *start,
                         struct names *names, struct error *error)
{
    size_t length = strlen(folder->text);
    text_append(folder->text, sizeof folder->text, "%s", start);
    bool ok = true;
    for (size_t i = zip_seek(zip, folder->text);
         ok && i < zip->count && text_starts_with(zip->entries[i].name, folder->text); i++) {
        const char *name = zip->entries[i].name + length;
        size_t size = strcspn(name, "/");
        const char *last = names->count ? names->items[names->count - 1] : "";
        if (size && (strlen(last) != size || strncmp(last, name, size) != 0))
            ok = names_add(names, name, size, error);
    }
    return ok;
}

bool container_list(const struct container *container, const char *folder, const char *start,
                    struct names *names, struct error *error)
{
    *names = (struct names){0};
    struct full_name full;
    complete(&full, container, folder);
    if (container->zip.file)
        return list_archive(&container->zip, &full, start, names, error);
    const char *path = full.text[0] ? full.text : ".";
    if (!stays_inside(container, path, error))
        return false;
    DIR *listing = opendir(path);
    if (!listing)
        return fail_errno(error, ERROR_INPUT, "%s: cannot list this folder", path);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        if (text_starts_with(entry->d_name, start) && (start[0] || entry->d_name[0] != '.'))
            ok = names_add(names, entry->d_name, strlen(entry->d_name), error);
    }
    closedir(listing);
    names_sort(names, strcmp);
    return ok;
}
