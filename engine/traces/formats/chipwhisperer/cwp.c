/* ChipWhisperer's projects up to version 6: a .cwp lists segments, each a .cfg with .npy files. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/chipwhisperer/cwp_segment.h"
#include "traces/formats/chipwhisperer/project_files.h"
#include "traces/formats/chipwhisperer/settings_file.h"
#include "traces/formats/usual_names.h"
#include "traces/joined.h"

#define PROJECT_SECTION "[Trace Management]"
#define EXTENSION ".cwp"
#define MAX_SEGMENTS 65536

struct project {
    struct container *files;
    struct segment *segments; /* those that are enabled and have traces */
    size_t count;
    enum direction direction;
};

struct listed {
    char *file;
    const char *enabled;
};

static void release(void *context)
{
    struct project *project = context;
    for (size_t i = 0; i < project->count; i++)
        segment_free(&project->segments[i]);
    free(project->segments);
    container_close(project->files);
    free(project);
}

static struct trace_set *open_segment(void *context, size_t index, struct warnings *warnings,
                                      struct error *error)
{
    const struct project *project = context;
    return segment_open(&project->segments[index], project->files, project->direction, warnings,
                        error);
}

/* Takes over the text of the .cfg, and passes a NULL on. */
static bool add_segment(struct project *project, const char *name, char *text, struct error *error)
{
    struct segment *grown = reallocate(project->segments, project->count + 1, sizeof *grown, error);
    if (!grown) {
        free(text);
        return false;
    }
    project->segments = grown;
    struct segment *segment = &grown[project->count];
    *segment = (struct segment){0};
    bool ok = text && segment_parse(segment, name, text, error);
    free(text);
    if (ok && segment->traces)
        project->count++;
    else
        segment_free(segment);
    return ok;
}

/* SIZE_MAX for any other key. */
static size_t index_after(const char *key, const char *start)
{
    if (!text_starts_with(key, start) || !isdigit((unsigned char)key[strlen(start)]))
        return SIZE_MAX;
    return min_u64(strtoull(key + strlen(start), NULL, 10), MAX_SEGMENTS);
}

static bool read_list(char *text, struct listed *list, size_t *count, const char *path,
                      struct error *error)
{
    struct section_reader reader = {.section = PROJECT_SECTION};
    reader.rest = text;
    while (section_next_key(&reader)) {
        size_t file = index_after(reader.key, "tracefile");
        size_t index = min_u64(file, index_after(reader.key, "enabled"));
        if (index == SIZE_MAX)
            continue;
        if (index == MAX_SEGMENTS)
            return fail_input(error, "%s: it has more than %d segments; split the project", path,
                              MAX_SEGMENTS);
        if (index == file ? list[index].file : list[index].enabled)
            return fail_input(error, "%s: it gives %s twice; remove one", path, reader.key);
        if (index == file)
            list[index].file = reader.value;
        else
            list[index].enabled = reader.value;
        *count = max_u64(*count, index + 1);
    }
    return true;
}

static bool add_listed_segments(struct project *project, char *text, const char *path,
                                struct warnings *warnings, struct error *error)
{
    size_t count = 0;
    struct listed *list = allocate(MAX_SEGMENTS, sizeof *list, error);
    bool ok = list && read_list(text, list, &count, path, error);
    for (size_t i = 0; ok && i < count; i++) {
        const char *enabled = list[i].enabled ? list[i].enabled : "";
        if (strcasecmp(enabled, "False") == 0) {
            ok = warnings_add(warnings, error, "%s: segment %zu is disabled there, and left out",
                              path, i);
        } else if (!list[i].file || strcasecmp(enabled, "True") != 0) {
            ok =
                fail_input(error,
                           "%s: it lacks tracefile%zu, or enabled%zu is neither True nor False, so "
                           "it is damaged; correct it, or name a segment's .cfg file",
                           path, i, i);
        } else {
            path_use_slashes(list[i].file);
            ok = add_segment(project, list[i].file,
                             container_read_text(project->files, list[i].file, error), error);
            if (!ok)
                error_prefix(error, "%s, segment %zu", path, i);
        }
    }
    free(list);
    return ok;
}

static bool list_ending_in(const struct container *files, const char *folder, const char *ending,
                           struct names *found, struct error *error)
{
    struct names all;
    bool ok = container_list(files, folder, "", &all, error);
    for (size_t i = 0; ok && i < all.count; i++) {
        if (text_ends_with(all.items[i], ending))
            ok = names_add(found, all.items[i], strlen(all.items[i]), error);
    }
    names_free(&all);
    return ok;
}

/* The .cwp in a folder or an archive, to free(). */
static char *choose_project(const struct container *files, const struct location *location,
                            struct error *error)
{
    if (location->member)
        return text_copy(location->member, error);
    struct names projects = {0};
    bool listed = list_ending_in(files, "", EXTENSION, &projects, error);
    char *name = listed && projects.count == 1 ? text_copy(projects.items[0], error) : NULL;
    if (listed && projects.count != 1) {
        error_set(error, ERROR_INPUT, NULL, "%s: cannot tell which project to read (it holds",
                  location->path);
        for (size_t i = 0; i < min_u64(projects.count, 20); i++)
            text_append(error->message, sizeof error->message, "%s %s", i ? "," : "",
                        projects.items[i]);
        text_append(error->message, sizeof error->message, "); name it in input.dataset");
    }
    names_free(&projects);
    return name;
}

static char *read_named_project(const struct location *location, struct error *error)
{
    if (location->member) {
        error_set(error, ERROR_INPUT, location->setting,
                  "%s: a ChipWhisperer project is one set, with no dataset '%s' to choose",
                  location->path, location->member);
        return NULL;
    }
    struct source *file = source_open_file(location->path, error);
    char *text = file ? source_read_text(file, error) : NULL;
    source_close(file);
    return text;
}

/* A checkout may lack just the list. With several segments there, some could be stale. */
static bool add_only_segment(struct project *project, const char *name, const char *path,
                             struct warnings *warnings, struct error *error)
{
    char file[PATH_MAX] = "";
    text_append(file, sizeof file, "%.*s_data/traces/", (int)(strlen(name) - strlen(EXTENSION)),
                name);
    struct names found = {0};
    bool alone = list_ending_in(project->files, file, ".cfg", &found, error) && found.count == 1;
    text_append(file, sizeof file, "%s", alone ? found.items[0] : "");
    names_free(&found);
    if (!alone)
        return fail_input(
            error, "%s: " GIT_LFS_DESCRIPTION "; do that, or name a segment's .cfg file", path);
    return add_segment(project, file, container_read_text(project->files, file, error), error) &&
           warnings_add(warnings, error,
                        "%s: " GIT_LFS_DESCRIPTION
                        "; the only segment beside it, %s, is read in its place",
                        path, file);
}

static bool find_segments(struct project *project, const struct location *location,
                          struct warnings *warnings, struct error *error)
{
    const char *named = NULL;
    project->files = project_files_open(location, &named, error);
    char *inner = project->files && !named ? choose_project(project->files, location, error) : NULL;
    const char *name = named ? named : inner;
    char *text = inner                     ? container_read_text(project->files, inner, error)
                 : project->files && named ? read_named_project(location, error)
                                           : NULL;
    bool ok = text != NULL;
    if (ok && begins_with_section(text, strlen(text), SEGMENT_SECTION))
        ok = add_segment(project, name, text_copy(text, error), error);
    else if (ok && text_starts_with(text, GIT_LFS_MAGIC) && text_ends_with(name, EXTENSION))
        ok = add_only_segment(project, name, location->path, warnings, error);
    else if (ok)
        ok = add_listed_segments(project, text, location->path, warnings, error);
    free(text);
    free(inner);
    return ok;
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    struct project *project = allocate(1, sizeof *project, error);
    if (!project)
        return NULL;
    project->direction = direction;
    if (find_segments(project, location, warnings, error) &&
        (project->count ||
         fail_input(error,
                    "%s: this project lists no traces that are enabled; save it after the "
                    "capture, or name a segment's .cfg file",
                    location->path))) {
        struct parts parts = {
            .count = project->count, .context = project, .open = open_segment, .release = release};
        return join_sets(location->path, parts, NULL, warnings, error);
    }
    release(project);
    return NULL;
}

static struct array *open_array(const struct location *location, struct error *error)
{
    struct location whole = *location;
    whole.member = NULL;
    struct warnings ignored = {0};
    struct trace_set *set = open_set(&whole, location->direction, &ignored, error);
    warnings_free(&ignored);
    if (!set)
        return NULL;
    const char *member = location->member ? location->member : "";
    const char *name = usual_field_for(member, location->direction).field;
    struct array *values = name ? trace_set_take_field(set, name) : NULL;
    trace_set_close(set);
    if (!values)
        error_set(error, ERROR_INPUT, location->setting,
                  "%s: there is no dataset '%s' that can be read (a project may hold textin, "
                  "textout and keylist)",
                  location->path, member);
    return values;
}

/* A folder of several projects is left to be joined. */
static bool recognise(const struct file_start *file)
{
    static const char *const first_sections[] = {PROJECT_SECTION, SEGMENT_SECTION,
                                                 "[ChipWhisperer"};
    for (size_t i = 0; i < COUNT_OF(first_sections); i++) {
        if (begins_with_section((const char *)file->bytes, sizeof file->bytes, first_sections[i]))
            return true;
    }
    if (text_starts_with((const char *)file->bytes, GIT_LFS_MAGIC))
        return text_ends_with(file->location.path, EXTENSION);
    struct container *files = project_files_peek(file);
    struct names projects = {0};
    struct error ignored;
    bool found = files && list_ending_in(files, "", EXTENSION, &projects, &ignored) &&
                 (file->is_folder ? projects.count == 1 : projects.count > 0);
    names_free(&projects);
    container_close(files);
    return found;
}

const struct format cwp_format = {recognise, open_set, open_array};
