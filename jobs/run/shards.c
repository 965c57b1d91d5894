#include "run/shards.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "run/folder_lock.h"
#include "spec/paths.h"
#include "state/checkpoint.h"

static bool parse_pair(const char *text, const char *between, struct shard *shard)
{
    static const char digits[] = "0123456789";
    const char *middle = text + strspn(text, digits);
    if (middle == text || !text_starts_with(middle, between))
        return false;
    const char *second = middle + strlen(between);
    *shard = (struct shard){strtoull(text, NULL, 10), strtoull(second, NULL, 10)};
    return !second[strspn(second, digits)] && shard->index < shard->count &&
           shard->count <= MAX_SHARDS;
}

bool shard_parse(const char *text, struct shard *shard, struct error *error)
{
    return parse_pair(text, "/", shard) ||
           fail_input(
               error,
               "--shard %.60s: write i/n, where i counts from 0 to n - 1 and n is at most %d", text,
               MAX_SHARDS);
}

static bool shard_of_folder(const char *folder, struct shard *shard)
{
    return parse_pair(path_name(folder), "-of-", shard);
}

static bool list_own(struct names *folders, const struct job *job, struct error *error)
{
    char *parent = text_format(error, "%s/" SHARDS_NAME, job->output);
    DIR *listing = parent ? opendir(parent) : NULL;
    bool ok = parent != NULL;
    struct shard shard;
    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));) {
        char *path = text_format(error, "%s/%s", parent, entry->d_name);
        ok = path &&
             (!shard_of_folder(path, &shard) || names_add(folders, path, strlen(path), error));
        free(path);
    }
    if (listing)
        closedir(listing);
    free(parent);
    names_sort(folders, strverscmp);
    return ok;
}

char *shard_folder(const struct job *job, struct shard shard, struct error *error)
{
    struct names present = {0};
    bool ok = list_own(&present, job, error);
    struct shard other;
    for (size_t i = 0; ok && i < present.count; i++)
        ok = (shard_of_folder(present.items[i], &other) && other.count == shard.count) ||
             fail_input(error,
                        "%s is of a split into another number of shards; use that number, or "
                        "remove %s/" SHARDS_NAME,
                        present.items[i], job->output);
    names_free(&present);
    return ok ? text_format(error, "%s/" SHARDS_NAME "/%" PRIu64 "-of-%" PRIu64, job->output,
                            shard.index, shard.count)
              : NULL;
}

static bool place_shard(const char **places, uint64_t *count, const char *folder,
                        struct error *error)
{
    struct shard shard;
    if (!shard_of_folder(folder, &shard) || !path_exists(folder))
        return fail_input(error, "%s is no shard's folder; those are OUTPUT/" SHARDS_NAME "/I-of-N",
                          folder);
    if (*count && shard.count != *count)
        return fail_input(error, "%s is not one of %" PRIu64 " shards like the others; remove it",
                          folder, *count);
    if (places[shard.index])
        return fail_input(error, "shard %" PRIu64 " is repeated, in %s and %s; give it once",
                          shard.index, places[shard.index], folder);
    *count = shard.count;
    places[shard.index] = folder;
    return folder_lock_probe(folder, error);
}

bool shards_find(struct names *folders, const struct job *job, const struct names *given,
                 struct error *error)
{
    struct names found = {0};
    bool ok = given->count || list_own(&found, job, error);
    for (size_t i = 0; ok && i < given->count; i++) {
        size_t length = strlen(given->items[i]);
        while (length > 1 && given->items[i][length - 1] == '/')
            length--;
        ok = names_add(&found, given->items[i], length, error);
    }
    const char *places[MAX_SHARDS] = {0};
    uint64_t count = 0;
    for (size_t i = 0; ok && i < found.count; i++)
        ok = place_shard(places, &count, found.items[i], error);
    ok = ok && (count || fail_input(error,
                                    "%s holds no shards; run them with `tracemill run "
                                    "--shard i/n`",
                                    job->output));
    for (size_t i = 0; ok && i < count; i++)
        ok = places[i] ? names_add(folders, places[i], strlen(places[i]), error)
                       : fail_input(error, "shard %zu is missing; run it with --shard %zu/%" PRIu64,
                                    i, i, count);
    names_free(&found);
    return ok;
}

void shards_remove(const struct job *job)
{
    struct error ignored;
    struct names folders = {0};
    list_own(&folders, job, &ignored);
    for (size_t i = 0; i < folders.count; i++)
        checkpoint_remove_all(folders.items[i]);
    if (folders.count) {
        *strrchr(folders.items[0], '/') = '\0';
        rmdir(folders.items[0]);
    }
    names_free(&folders);
}
