#include "spec/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "spec/ini_file.h"
#include "spec/names.h"
#include "spec/suggest.h"

#define MAX_SETTINGS 8192
#define NAME_SIZE 256 /* far above any valid name, so a name that is cut short is still refused */

struct file_reading {
    struct settings *settings;
    const char *path;
    const struct setting *header;
};

struct setting *settings_find(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i]->name, name) == 0)
            return settings->items[i];
    return NULL;
}

struct setting *settings_find_key(const struct settings *settings, const struct setting *header,
                                  const char *key)
{
    for (size_t i = 0; i < settings->count; i++)
        if (settings->items[i]->header == header && strcmp(settings->items[i]->key, key) == 0)
            return settings->items[i];
    return NULL;
}

static struct setting *append(struct settings *settings, struct error *error)
{
    if (settings->count == MAX_SETTINGS) {
        error_set(error, ERROR_INPUT, NULL, "a job can have at most %d keys; split it",
                  MAX_SETTINGS);
        return NULL;
    }
    struct setting **items = reallocate(settings->items, settings->count + 1, sizeof *items, error);
    if (!items)
        return NULL;
    settings->items = items;
    struct setting *setting = allocate(1, sizeof *setting, error);
    if (setting) {
        setting->folder = settings->folder;
        items[settings->count++] = setting;
    }
    return setting;
}

/* Finds the header of a section, or adds it. With no `header`, its key is its whole name. */
static struct setting *obtain_header(struct settings *settings, const char *written,
                                     struct error *error)
{
    char name[NAME_SIZE] = "";
    text_append(name, sizeof name, "%s", written);
    const struct section *section = check_section_name(name, error);
    if (!section)
        return NULL;
    struct setting *header = settings_find_key(settings, NULL, name);
    if (header)
        return header;
    header = append(settings, error);
    if (!header)
        return NULL;
    header->section = section;
    header->key = header->name = text_copy(name, error);
    return header->name ? header : NULL;
}

/* Finds a key, or adds it without a value. */
static struct setting *obtain_key(struct settings *settings, const struct setting *header,
                                  const char *written, struct error *error)
{
    char key[NAME_SIZE] = "";
    text_append(key, sizeof key, "%s", written);
    const struct option *option = check_key_name(header->section, key, error);
    if (!option)
        return NULL;
    struct setting *setting = settings_find_key(settings, header, key);
    if (setting)
        return setting;
    setting = append(settings, error);
    if (!setting)
        return NULL;
    setting->name = text_format(error, "%s.%s", header->name, key);
    if (!setting->name)
        return NULL;
    setting->section = header->section;
    setting->option = option;
    setting->header = header;
    setting->key = setting->name + strlen(header->name) + 1;
    return setting;
}

static bool replace_text(char **slot, const char *text, struct error *error)
{
    free(*slot);
    *slot = text_copy(text, error);
    return *slot != NULL;
}

static bool set_value(struct setting *setting, const char *value, struct error *error)
{
    if (value[0] == '\0')
        return fail_input(error, "%s has no value; give it one, or leave the key out",
                          setting->name);
    for (const char *at = value; *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\t')
            return fail_input(error, "%s holds the control character 0x%02x; remove it",
                              setting->name, (unsigned)*at);
    return replace_text(&setting->value, value, error);
}

static bool refuse_repeat(const struct setting *first, struct error *error)
{
    const char *line = strrchr(first->origin, ':') + 1;
    if (first->option)
        return fail_input(error, "%s is already set on line %s; keep one of the two", first->name,
                          line);
    if (section_takes_label(first->section))
        return fail_input(error,
                          "[%s] is already on line %s; for a second one, give this one a "
                          "label of its own, as [%s.second]",
                          first->name, line, first->section->name);
    return fail_input(error, "[%s] is already on line %s; join the two", first->name, line);
}

static bool add_entry(void *context, const struct ini_entry *entry, struct error *error)
{
    struct file_reading *reading = context;
    if (entry->key && !reading->header) {
        refuse_homeless_key(entry->key, error);
        return false;
    }
    struct setting *setting =
        entry->key ? obtain_key(reading->settings, reading->header, entry->key, error)
                   : obtain_header(reading->settings, entry->section, error);
    if (!setting)
        return false;
    if (setting->origin)
        return refuse_repeat(setting, error);
    if (!entry->key)
        reading->header = setting;
    setting->in_file = true;
    setting->origin = text_format(error, "%s:%u", reading->path, entry->line);
    return setting->origin && (!entry->key || set_value(setting, entry->value, error));
}

bool settings_read_file(struct settings *settings, const char *path, const char *text,
                        struct error *error)
{
    struct file_reading reading = {.settings = settings, .path = path};
    return ini_file_read(path, text, add_entry, &reading, error);
}

/* The dot between section and key: the second in cpa.last.model, the first in cpa.samples.2. */
static char *find_key_dot(char *name)
{
    char *first = strchr(name, '.');
    char *second = first ? strchr(first + 1, '.') : NULL;
    const struct section *section = section_find(name);
    bool labelled =
        second && section && section_takes_label(section) && !isdigit((unsigned char)second[1]);
    return labelled ? second : first;
}

/* An override must not start a capture, or a second analysis where it meant to change the first. */
static bool check_added_section(const struct settings *settings, const struct setting *header,
                                struct error *error)
{
    struct suggestion suggestion = {.wrong = header->name};
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *other = settings->items[i];
        if (other != header && !other->option && other->section == header->section)
            suggestion_offer(&suggestion, other->name);
    }
    if (suggestion.all[0])
        return fail_input(error, "the job has no section [%s]; %s", header->name,
                          suggestion_text(&suggestion));
    return strcmp(header->name, "capture") != 0 ||
           fail_input(error, "the job has no [capture] section; add one to its file");
}

static bool apply_override(struct settings *settings, char *assignment, const char *origin,
                           const char *folder, struct error *error)
{
    char *value = assignment;
    char *name = ini_trim(strsep(&value, "="));
    char *dot = find_key_dot(name);
    if (!value || !dot)
        return fail_input(error,
                          "this is no setting; write section.key=value, as in cpa.bytes=0:8");
    *dot = '\0';
    struct setting *header = obtain_header(settings, name, error);
    if (!header)
        return false;
    struct setting *setting = obtain_key(settings, header, dot + 1, error);
    if (!setting)
        return false;
    if (!header->origin && !(check_added_section(settings, header, error) &&
                             replace_text(&header->origin, origin, error)))
        return false;
    setting->in_file = false;
    setting->folder = folder ? folder : ".";
    return replace_text(&setting->origin, origin, error) &&
           set_value(setting, ini_trim(value), error);
}

bool settings_override(struct settings *settings, const struct override *override,
                       struct error *error)
{
    char *origin = text_format(error, "%s %.200s", override->flag, override->argument);
    char *assignment = override->key
                           ? text_format(error, "%s=%s", override->key, override->argument)
                           : text_copy(override->argument, error);
    bool ok = origin && assignment &&
              apply_override(settings, assignment, origin, override->folder, error);
    if (!ok && origin)
        error_prefix(error, "%s", origin);
    free(assignment);
    free(origin);
    return ok;
}

struct setting *settings_default(struct settings *settings, const char *section, const char *key,
                                 const char *value, struct error *error)
{
    struct setting *header = obtain_header(settings, section, error);
    if (!header || !key)
        return header;
    struct setting *setting = obtain_key(settings, header, key, error);
    return setting && (setting->value || replace_text(&setting->value, value, error)) ? setting
                                                                                      : NULL;
}

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        struct setting *setting = settings->items[i];
        free(setting->name);
        free(setting->value);
        free(setting->canonical);
        free(setting->origin);
        free(setting);
    }
    free(settings->items);
    *settings = (struct settings){0};
}
