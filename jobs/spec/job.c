#include "spec/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/paths.h"
#include "spec/rules.h"
#include "spec/sweep.h"
#include "state/config.h"

static bool parse_setting(struct setting *setting, void *section_struct, struct error *error)
{
    const struct option *option = setting->option;
    char *target = (char *)section_struct + option->offset;
    if (option->suffix == SUFFIX_BYTE)
        target += strtoul(strchr(setting->key, '.') + 1, NULL, 10) * sizeof(struct window);
    if (option->type->parse(setting, target, error))
        return true;
    snprintf(error->setting, sizeof error->setting, "%s", setting->name);
    return false;
}

static bool key_is_among(const struct settings *settings, const struct setting *header,
                         const char *key, const char *values)
{
    const struct setting *other = key ? settings_find_key(settings, header, key) : NULL;
    for (const char *word = values; other && *word; word += strspn(word, ", ")) {
        const size_t length = strcspn(word, ", ");
        if (strlen(setting_text(other)) == length &&
            strncmp(setting_text(other), word, length) == 0)
            return true;
        word += length;
    }
    return false;
}

/* The job as it was run must load again, so it gets no default that would be refused there. */
static bool takes_default(const struct settings *settings, const struct option *option)
{
    bool is_used = !option->analysis_only;
    for (size_t i = 0; !is_used && i < settings->count; i++)
        is_used = settings->items[i]->section->is_analysis;
    return option->fallback && is_used;
}

/* In the table's order, so that each key finds the one that it needs parsed. */
static bool fill_section(struct settings *settings, const struct setting *header,
                         void *section_struct, struct error *error)
{
    for (size_t row = 0; row < header->section->option_count; row++) {
        const struct option *option = &header->section->options[row];
        const bool excluded =
            key_is_among(settings, header, option->unless.key, option->unless.value);
        const bool effective =
            !excluded && (!option->needs.key ||
                          key_is_among(settings, header, option->needs.key, option->needs.value));
        if (effective && takes_default(settings, option) &&
            !settings_default(settings, header->name, option->name, option->fallback, error))
            return false;
        for (size_t i = 0; i < settings->count; i++) {
            struct setting *setting = settings->items[i];
            if (setting->header != header || setting->option != option)
                continue;
            if (excluded)
                return fail_setting(error, setting->name,
                                    "this has no effect with %s = %s; remove it",
                                    option->unless.key, option->unless.value);
            if (!effective)
                return fail_setting(error, setting->name,
                                    "this has no effect without %s = %s; set that, or remove this",
                                    option->needs.key, option->needs.value);
            if (!parse_setting(setting, section_struct, error))
                return false;
        }
    }
    return true;
}

static struct analysis_config *add_analysis(struct job *job, const struct setting *header,
                                            struct error *error)
{
    if (job->analysis_count == MAX_ANALYSES) {
        error_set(error, ERROR_INPUT, header->name, "a job can have at most %d analyses; split it",
                  MAX_ANALYSES);
        return NULL;
    }
    struct analysis_config *analyses =
        reallocate(job->analyses, job->analysis_count + 1, sizeof *analyses, error);
    if (!analyses)
        return NULL;
    job->analyses = analyses;
    struct analysis_config *analysis = &analyses[job->analysis_count++];
    *analysis = (struct analysis_config){.kind = header->section->kind, .name = header->name};
    analysis->cpa.min_rank_bits = RANK_BITS_UNSET;
    return analysis;
}

static struct export_config *add_export(struct job *job, const struct setting *header,
                                        struct error *error)
{
    if (job->export_count == MAX_EXPORTS) {
        error_set(error, ERROR_INPUT, header->name, "a job can have at most %d exports; split it",
                  MAX_EXPORTS);
        return NULL;
    }
    struct export_config *export = &job->exports[job->export_count++];
    *export =
        (struct export_config){.name = header->name, .traces = RANGE_ALL, .samples = RANGE_ALL};
    return export;
}

static bool fill_job(struct job *job, struct error *error)
{
    job->input = (struct input_config){.traces = RANGE_ALL, .samples = RANGE_ALL};
    job->checkpoint_seconds = CHECKPOINT_SECONDS_UNSET;
    job->filter.given = settings_find(&job->settings, "filter") != NULL;
    job->align.given = settings_find(&job->settings, "align") != NULL;
    job->has_capture = settings_find(&job->settings, "capture") != NULL;
    for (size_t i = 0; i < job->settings.count; i++) {
        const struct setting *header = job->settings.items[i];
        if (header->option)
            continue;
        void *section_struct = header->section->is_analysis
                                   ? (void *)add_analysis(job, header, error)
                               : header->section->is_export ? (void *)add_export(job, header, error)
                                                            : (char *)job + header->section->offset;
        if (!section_struct || !fill_section(&job->settings, header, section_struct, error))
            return false;
    }
    return true;
}

static bool default_name_and_output(struct job *job, struct error *error)
{
    const char *file_name = path_name(job->file);
    file_name += strspn(file_name, ".");
    const char *dot = strrchr(file_name, '.');
    int length = (int)(dot ? (size_t)(dot - file_name) : strlen(file_name));
    char *stem = length ? text_format(error, "%.*s", length, file_name) : text_copy("job", error);
    const struct setting *name =
        stem ? settings_default(&job->settings, "job", "name", stem, error) : NULL;
    char *output = name ? text_format(error, "results/%s", name->value) : NULL;
    bool ok = output && settings_default(&job->settings, "job", "output", output, error);
    free(output);
    free(stem);
    return ok;
}

static struct job *create_job(const char *file, struct error *error)
{
    struct job *job = allocate(1, sizeof *job, error);
    if (!job)
        return NULL;
    job->file = file ? text_copy(file, error) : NULL;
    job->folder = path_folder(file ? file : "", error);
    job->settings.folder = job->folder;
    if (job->folder && (job->file || !file))
        return job;
    job_free(job);
    return NULL;
}

static bool apply_overrides(struct job *job, const struct override *overrides, size_t count,
                            struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!settings_override(&job->settings, &overrides[i], error))
            return false;
    return true;
}

static bool list_exported(struct job *job, struct error *error)
{
    for (size_t i = 0; i < job->export_count; i++)
        if (!export_list_files(&job->exports[i], &job->exported, error))
            return false;
    return true;
}

static struct job *load_member(const struct job_source *source, size_t member, struct error *error)
{
    struct job *job = create_job(source->file, error);
    if (!job)
        return NULL;
    if (settings_read_file(&job->settings, source->file, source->text, error) &&
        apply_overrides(job, source->overrides, source->override_count, error)) {
        if (default_name_and_output(job, error) && sweep_apply(job, member, error) &&
            fill_job(job, error) && apply_rules(job, error) && list_exported(job, error))
            return job;
        job_locate_error(job, error);
    }
    job_free(job);
    return NULL;
}

bool job_list_load(struct job_list *list, const struct job_source *source, struct error *error)
{
    for (size_t member = 0, members = 1; member < members; member++) {
        struct job **items = reallocate(list->items, list->count + 1, sizeof *items, error);
        if (!items)
            return false;
        list->items = items;
        struct job *job = load_member(source, member, error);
        if (!job)
            return false;
        items[list->count++] = job;
        members = json_array_size(json_object_get(job->sweep.plan, "members"));
    }
    return true;
}

void job_list_free(struct job_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        job_free(list->items[i]);
    free(list->items);
    *list = (struct job_list){0};
}

static bool applies_to_command(const struct setting *setting, bool converts)
{
    const struct option *option = setting->option;
    if (strcmp(setting->key, "path") == 0)
        return false;
    if (strcmp(setting->header->name, "input") == 0)
        return !option->analysis_only || (converts && option->also_convert);
    return converts && (strcmp(setting->header->name, "export") == 0 ||
                        strcmp(setting->name, "job.threads") == 0);
}

static bool check_keys_apply(const struct job *job, bool converts, struct error *error)
{
    for (size_t i = 0; i < job->settings.count; i++) {
        const struct setting *setting = job->settings.items[i];
        if (setting->option && !applies_to_command(setting, converts))
            return fail_setting(error, setting->name,
                                "this has no effect here, where only the keys that say how to read "
                                "%sthe file apply; remove it",
                                converts ? "and write " : "");
    }
    return true;
}

struct job *job_for_files(const char *from, const char *to, const struct override *overrides,
                          size_t override_count, struct error *error)
{
    struct job *job = create_job(NULL, error);
    if (!job)
        return NULL;
    if (apply_overrides(job, overrides, override_count, error)) {
        if (check_keys_apply(job, to != NULL, error) &&
            settings_default(&job->settings, "input", "path", from, error) &&
            (!to || settings_default(&job->settings, "export", "path", to, error)) &&
            fill_job(job, error) && check_exports(job, error))
            return job;
        job_locate_error(job, error);
    }
    job_free(job);
    return NULL;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    settings_free(&job->settings);
    scpi_profile_free(job->capture.hardware.profile);
    json_decref(job->sweep.plan);
    names_free(&job->exported);
    free(job->input.fields);
    free(job->analyses);
    free(job->folder);
    free(job->file);
    free(job);
}

const char *job_key_using(const struct job *job, const char *file)
{
    for (size_t i = 0; i < job->exported.count; i++)
        if (is_same_place(job->exported.items[i], file))
            return "export.path";
    bool captures = job->has_capture && is_same_place(job->capture.path, file);
    return captures ? "capture.path" : job_key_reading(job, file);
}

const char *job_key_reading(const struct job *job, const char *file)
{
    if (job->input.path && source_reads_file(".", job->input.path, file))
        return "input.path";
    for (size_t i = 0; i < job->analysis_count; i++) {
        if (job->analyses[i].cpa.table && is_same_place(job->analyses[i].cpa.table, file))
            return "cpa.table";
    }
    for (size_t i = 0; i < job->input.field_count; i++) {
        const struct field_source *field = &job->input.fields[i];
        if (source_reads_file(field->folder, field->source, file))
            return field->setting;
    }
    return NULL;
}

/* For a key that was left to its default, the nearest place is its section's line in the file. */
static const char *find_section_line(const struct job *job, const char *key_name)
{
    const char *line = job->file;
    for (size_t i = 0, longest = 0; i < job->settings.count; i++) {
        const struct setting *header = job->settings.items[i];
        size_t length = strlen(header->name);
        if (!header->option && header->in_file && length > longest &&
            strncmp(key_name, header->name, length) == 0 && key_name[length] == '.') {
            line = header->origin;
            longest = length;
        }
    }
    return line;
}

void job_locate_error(const struct job *job, struct error *error)
{
    const struct setting *setting = settings_find(&job->settings, error->setting);
    if (setting && setting->in_file)
        error_prefix(error, setting->option ? "%s: %s" : "%s: [%s]", setting->origin,
                     setting->name);
    else if (setting && setting->origin)
        error_prefix(error, "%s", setting->origin);
    else if (job->file && error->setting[0])
        error_prefix(error, "%s: %s", find_section_line(job, error->setting), error->setting);
    else if (job->file)
        error_prefix(error, "%s", job->file);
}
