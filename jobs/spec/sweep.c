#include "spec/sweep.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "spec/ini_file.h"
#include "spec/paths.h"

#define MAX_MEMBERS 1000
#define LONGEST_LABEL 40

/* It names a folder. A value that had to be changed for that gets its number too. */
static json_t *label_of(const char *value, size_t member)
{
    const size_t length = strlen(value);
    char label[LONGEST_LABEL + 1] = "";
    text_append(label, sizeof label, "%s", value + length - min_u64(length, LONGEST_LABEL));
    for (char *at = label; *at; at++) {
        if (!isalnum((unsigned char)*at) && *at != '-' && *at != '_' && (*at != '.' || at == label))
            *at = '_';
    }
    bool is_plain = strcmp(label, value) == 0 && strcmp(label, "sweep.json") != 0;
    return is_plain ? json_string(label) : json_sprintf("%zu-%s", member, label);
}

static bool add_member(json_t *members, const char *value, struct error *error)
{
    const size_t count = json_array_size(members);
    if (!*value || count == MAX_MEMBERS)
        return fail_setting(error, "sweep.values", "give 1 to %d values, and none that is empty",
                            MAX_MEMBERS);
    json_t *member =
        json_pack("{so so}", "value", json_text(value), "label", label_of(value, count));
    json_array_append_new(members, member);
    for (size_t i = 0; i < count; i++) {
        const json_t *other = json_array_get(members, i);
        if (strcmp(text_of(other, "value"), value) == 0 ||
            strcmp(text_of(other, "label"), text_of(member, "label")) == 0)
            return fail_setting(error, "sweep.values", "%.60s is there twice; remove one", value);
    }
    return true;
}

static bool replace_value(struct setting *setting, char *value)
{
    if (value) {
        free(setting->value);
        setting->value = value;
    }
    return value != NULL;
}

/* capture.h5 becomes capture-LABEL.h5. */
static bool label_file(struct setting *setting, const char *label, struct error *error)
{
    const char *path = setting->value;
    const char *dot = strrchr(path_name(path), '.');
    const int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return replace_value(setting, text_format(error, "%.*s-%s%s", stem, path, label, path + stem));
}

static bool separate_files(struct job *job, const char *key, const char *label, struct error *error)
{
    const bool changes_capture =
        strncasecmp(key, "capture.", 8) == 0 && strcasecmp(key, "capture.traces") != 0;
    const char *usual = option_find(section_find("capture"), "path")->fallback;
    if (changes_capture && !settings_default(&job->settings, "capture", "path", usual, error))
        return false;
    for (size_t i = 0; i < job->settings.count; i++) {
        struct setting *setting = job->settings.items[i];
        const bool is_written = setting->section->is_export ||
                                (changes_capture && strcmp(setting->name, "capture.path") == 0);
        if (is_written && setting->option && strcmp(setting->key, "path") == 0 &&
            strcasecmp(setting->name, key) != 0 && !label_file(setting, label, error))
            return false;
    }
    return true;
}

static bool name_member(struct job *job, const char *label, struct error *error)
{
    struct setting *name = settings_find(&job->settings, "job.name");
    struct setting *output = settings_find(&job->settings, "job.output");
    char *relative = path_resolve(output->folder, output->value, error);
    char *folder = relative ? path_absolute(relative, error) : NULL;
    json_object_set_new(job->sweep.plan, "name", json_text(name->value));
    json_object_set_new(job->sweep.plan, "folder", json_text(folder));
    bool ok = folder && replace_value(name, text_format(error, "%s-%s", name->value, label)) &&
              replace_value(output, text_format(error, "%s/%s", output->value, label));
    free(folder);
    free(relative);
    return ok;
}

static bool check_key(const struct job *job, const struct setting *key,
                      const struct setting *values, struct error *error)
{
    if (!key || !values)
        return fail_setting(error, "sweep", "it needs both key = SECTION.KEY and values = A, B");
    const char *name = key->value;
    const struct setting *own = settings_find(&job->settings, name);
    if (own && own->origin && !own->in_file)
        return fail_setting(error, own->name,
                            "this has no effect, since the sweep sets that key; give sweep.values "
                            "instead");
    return (strncasecmp(name, "sweep.", 6) != 0 && strcasecmp(name, "job.name") != 0 &&
            strcasecmp(name, "job.output") != 0 && !strchr(name, '=')) ||
           fail_setting(error, key->name, "%.60s cannot be swept; name another key", name);
}

bool sweep_apply(struct job *job, size_t member, struct error *error)
{
    if (!settings_find(&job->settings, "sweep"))
        return true;
    const struct setting *key = settings_find(&job->settings, "sweep.key");
    const struct setting *values = settings_find(&job->settings, "sweep.values");
    if (!check_key(job, key, values, error))
        return false;
    json_t *members = json_array();
    job->sweep_member = member;
    job->sweep.plan = json_pack("{so so}", "key", json_text(key->value), "members", members);
    char *list = text_copy(values->value, error);
    const char *separator = strchr(values->value, '|') ? "|" : ",";
    const char *value = NULL;
    bool ok = list != NULL;
    for (char *rest = list; ok && rest;) {
        const char *item = ini_trim(strsep(&rest, separator));
        value = json_array_size(members) == member ? item : value;
        ok = add_member(members, item, error);
    }
    char *origin =
        ok ? text_format(error, "%s: the sweep's %s =", values->origin, key->value) : NULL;
    const char *label = text_of(json_array_get(members, member), "label");
    ok = origin && (value || fail_run(error, "the file has changed while it was read")) &&
         settings_override(&job->settings,
                           &(struct override){origin, key->value, value, values->folder}, error) &&
         separate_files(job, key->value, label, error) && name_member(job, label, error);
    free(origin);
    free(list);
    return ok;
}
