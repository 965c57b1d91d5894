#include "folder.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SEPARATOR "<next>"

static char folder[] = "/tmp/tracemill-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void write_piece(const char *name, const uint8_t *data, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%.*s", folder, (int)strcspn(name, "/"), name);
    if (strchr(name, '/'))
        mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    remove(path);
    FILE *file = size ? fopen(path, "wb") : NULL;
    if (size && (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0))
        abort();
}

void fuzz_folder(const char *const *files, const uint8_t *data, size_t size)
{
    static bool made;
    if (!made && (!mkdtemp(folder) || atexit(remove_folder) != 0))
        abort();
    made = true;
    for (const uint8_t *end = data + size; *files; files++) {
        const uint8_t *cut = memmem(data, (size_t)(end - data), SEPARATOR, strlen(SEPARATOR));
        write_piece(*files, data, (size_t)((cut ? cut : end) - data));
        data = cut ? cut + strlen(SEPARATOR) : end;
    }
    fuzz_input(&(struct input_config){.path = folder, .traces = RANGE_ALL, .samples = RANGE_ALL});
}
