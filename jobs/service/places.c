#include "service/places.h"

#include <stdlib.h>
#include <string.h>

#include "base/fence.h"
#include "base/files.h"
#include "spec/paths.h"
#include "spec/types.h"
#include "traces/formats/format.h"
#include "traces/parts/series.h"
#include "traces/sliced.h"

bool place_check(struct call *call, const char *path, bool must_exist, struct error *error)
{
    if (!fence_check(path, error)) {
        call->refusal = REFUSAL_OUTSIDE;
        return false;
    }
    if (!must_exist || path_exists(path))
        return true;
    call->refusal = REFUSAL_MISSING;
    return fail_input(error, "%s: there is no such file or folder; check the path", path);
}

char *place_resolve(struct call *call, const char *path, bool must_exist, struct error *error)
{
    char *joined = path_resolve(call->service->folders.items[0], path, error);
    char *absolute = joined ? path_absolute(joined, error) : NULL;
    free(joined);
    if (absolute && place_check(call, absolute, must_exist, error))
        return absolute;
    free(absolute);
    return NULL;
}

void list_field_items(struct path_list *items, const char *folder, const char *source)
{
    struct error ignored;
    char *files = source_absolute(folder, source);
    const char *slice = files ? find_slice(files) : NULL;
    if (slice)
        files[slice - files] = '\0';
    if (files)
        path_list_split(items, "/", files, &ignored);
    free(files);
}

/* Its files, and each folder on the way to them: or refusals would tell what names are outside. */
static bool stays_inside(char *item)
{
    struct error ignored;
    struct warnings unheard = {0};
    struct path_list found = {0};
    list_parts(&found, &(struct path_list){&item, 1}, GAPS_SKIP, &unheard, &ignored);
    for (const char *slash = item; (slash = strchr(slash + 1, '/'));) {
        char *folders = strndup(item, (size_t)(slash + 1 - item));
        if (folders && is_pattern(folders))
            path_list_match(&found, folders, &ignored);
        free(folders);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < found.count; i++) {
        cut_off_member(found.paths[i]);
        ok = fence_holds(found.paths[i]);
    }
    path_list_free(&found);
    warnings_free(&unheard);
    return ok;
}

/* Opening them would meet the fence, but a job that waits for another is opened by the worker. */
static bool check_item(struct call *call, char *item, struct error *error)
{
    const bool is_inside = stays_inside(item);
    cut_off_member(item);
    if (!place_check(call, item, false, error))
        return false;
    if (!is_inside)
        call->refusal = REFUSAL_OUTSIDE;
    return is_inside || fail_input(error,
                                   "%.1000s: some of this lies outside the folders that are "
                                   "served; name only what is inside",
                                   item);
}

static bool is_serial_port(const struct setting *setting)
{
    return strcmp(setting->name, "capture.port") == 0 &&
           (text_starts_with(setting_text(setting), "/dev/tty") ||
            text_starts_with(setting_text(setting), "/dev/serial/"));
}

static bool check_setting(struct call *call, const struct setting *setting, struct error *error)
{
    const struct option_type *type = setting->option ? setting->option->type : NULL;
    if (is_serial_port(setting))
        return true;
    if (type == &type_path)
        return place_check(call, setting_text(setting), false, error);
    struct path_list items = {0};
    if (type == &type_field)
        list_field_items(&items, setting->folder, setting->value);
    bool ok = type != &type_paths || path_list_split(&items, "/", setting_text(setting), error);
    for (size_t i = 0; ok && i < items.count; i++)
        ok = check_item(call, items.paths[i], error);
    path_list_free(&items);
    return ok;
}

bool place_check_job(struct call *call, const struct job *job, struct error *error)
{
    bool ok = job->input.allow_external != FLAG_TRUE;
    if (!ok) {
        call->refusal = REFUSAL_OUTSIDE;
        error_set(error, ERROR_INPUT, "input.allow_external",
                  "this could lead outside the folders that are served; use the command line");
    }
    for (size_t i = 0; ok && i < job->settings.count; i++) {
        ok = check_setting(call, job->settings.items[i], error);
        if (!ok)
            snprintf(error->setting, sizeof error->setting, "%s", job->settings.items[i]->name);
    }
    if (!ok)
        job_locate_error(job, error);
    return ok;
}

size_t call_overrides(const struct call *call, struct override overrides[MAX_OVERRIDES])
{
    const json_t *list = json_object_get(call->arguments, "set");
    const size_t count = min_u64(json_array_size(list), MAX_OVERRIDES);
    for (size_t i = 0; i < count; i++)
        overrides[i] = (struct override){"set", NULL, json_string_value(json_array_get(list, i)),
                                         call->service->folders.items[0]};
    return count;
}
