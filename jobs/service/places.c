#include "service/places.h"

#include <stdlib.h>
#include <string.h>

#include "base/fence.h"
#include "base/files.h"
#include "spec/paths.h"
#include "spec/types.h"
#include "traces/formats/format.h"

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

/* What a pattern or a folder stands for meets the fence when it is opened. */
static bool check_list(struct call *call, const char *list, struct error *error)
{
    struct path_list items = {0};
    bool ok = path_list_split(&items, "/", list, error);
    for (size_t i = 0; ok && i < items.count; i++) {
        cut_off_member(items.paths[i]);
        ok = place_check(call, items.paths[i], false, error);
    }
    path_list_free(&items);
    return ok;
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
    if (type == &type_paths)
        return check_list(call, setting_text(setting), error);
    char *files = type == &type_field ? source_absolute(setting->folder, setting->value) : NULL;
    const bool ok = !files || check_list(call, files, error);
    free(files);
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
