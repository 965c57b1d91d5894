/* The job in effect, as JSON and as a job file: both in the table's order. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "spec/ini_file.h"
#include "spec/job.h"
#include "spec/paths.h"
#include "spec/types.h"

/* `text` is NULL for a header. */
typedef void setting_visitor(void *context, const struct setting *setting, const char *text);

/* Only now is it known whether a field is in a file: a capture may have just made that. */
static void visit_key(const struct setting *setting, setting_visitor *visit, void *context)
{
    char *file = setting->option->type == &type_field
                     ? source_absolute(setting->folder, setting->value)
                     : NULL;
    visit(context, setting, file ? file : setting_text(setting));
    free(file);
}

static void visit_section(const struct settings *settings, const struct setting *header,
                          setting_visitor *visit, void *context)
{
    visit(context, header, NULL);
    for (size_t row = 0; row < header->section->option_count; row++)
        for (size_t i = 0; i < settings->count; i++)
            if (settings->items[i]->option && settings->items[i]->header == header &&
                settings->items[i]->option == &header->section->options[row])
                visit_key(settings->items[i], visit, context);
}

/* Analyses keep the job's own order, which is that of the results. */
static void visit_settings(const struct settings *settings, setting_visitor *visit, void *context)
{
    for (size_t row = 0; row < job_section_count; row++) {
        const struct setting *header = settings_find(settings, job_sections[row].name);
        /* A sweep has been made into jobs by now. */
        if (header && !section_takes_label(header->section) && strcmp(header->name, "sweep") != 0)
            visit_section(settings, header, visit, context);
    }
    for (size_t i = 0; i < settings->count; i++)
        if (!settings->items[i]->option && section_takes_label(settings->items[i]->section))
            visit_section(settings, settings->items[i], visit, context);
}

static void add_to_json(void *sections, const struct setting *setting, const char *text)
{
    if (!setting->option) {
        json_object_set_new(sections, setting->name, json_object());
        return;
    }
    json_t *number =
        setting->option->type->numeric ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    json_object_set_new(json_object_get(sections, setting->header->name), setting->key,
                        number ? number : json_text(text));
}

json_t *job_to_json(const struct job *job)
{
    json_t *sections = json_object();
    visit_settings(&job->settings, add_to_json, sections);
    return sections;
}

static void add_to_ini(void *file, const struct setting *setting, const char *text)
{
    if (setting->option)
        ini_write_key(file, setting->key, text);
    else
        fprintf(file, "\n[%s]\n", setting->name);
}

char *job_to_ini(const struct job *job, struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (file) {
        fputs("# The job as tracemill " TRACEMILL_VERSION " ran it. It runs again as it is.\n",
              file);
        visit_settings(&job->settings, add_to_ini, file);
        bool complete = !ferror(file);
        if (fclose(file) == 0 && complete)
            return text;
    }
    free(text);
    error_set(error, ERROR_FAILED, NULL, "out of memory");
    return NULL;
}

/* Files and fields are judged by their content. The rest change only what is made of the final
 * scores. */
static bool decides_numbers(const struct setting *setting, const char *text)
{
    static const char *const others[] = {"path",       "traces", "table",         "allow_external",
                                         "enumerate",  "expect", "min_rank_bits", "threshold",
                                         "min_traces", "points", "spectrum"};
    const struct option *option = setting->option;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strcmp(option->name, others[i]) == 0)
            return false;
    }
    return option->type != &type_field &&
           !(option->fallback && strcmp(text, option->fallback) == 0);
}

static void add_to_identity(void *identity, const struct setting *setting, const char *text)
{
    const struct section *section = setting->section;
    if (section->is_export || strcmp(section->name, "job") == 0 ||
        strcmp(section->name, "capture") == 0)
        return;
    if (section->is_analysis && (!setting->option || decides_numbers(setting, text)))
        add_to_json(json_object_get(identity, "analyses"), setting, text);
    else if (setting->option && decides_numbers(setting, text))
        json_object_set_new(json_object_get(identity, "traces"), setting->name, json_text(text));
}

json_t *job_identity(const struct job *job)
{
    json_t *identity = json_pack("{s{} s{}}", "traces", "analyses");
    visit_settings(&job->settings, add_to_identity, identity);
    return identity;
}
