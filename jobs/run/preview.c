#include "run/preview.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "spec/paths.h"
#include "spec/suggest.h"

/* Whether input_adopt can resolve the source without the capture's file. */
static bool is_outside_capture(const struct field_source *source, const char *capture_path)
{
    if (source_reads_file(source->folder, source->source, capture_path))
        return false;
    uint8_t bytes[2 * AES_BLOCK];
    if (strcmp(source->name, "key") == 0 &&
        hex_decode(source->source, bytes, sizeof bytes) >= AES_BLOCK)
        return true;
    char *file = source_absolute(source->folder, source->source);
    bool exists = file != NULL;
    free(file);
    return exists;
}

/* For `field.x = metadata/plaintext`: a second preview gives up that field. */
static bool borrow_field(struct trace_set *set, const struct capture_config *capture,
                         const struct field_source *source, struct error *error)
{
    struct trace_set *donor = capture_preview(capture, error);
    if (!donor)
        return false;
    const char *colon = strrchr(source->source, ':');
    struct suggestion suggestion = {.wrong = path_name(colon ? colon + 1 : source->source)};
    struct array *values = NULL;
    for (size_t i = 0; i < donor->field_count; i++) {
        suggestion_offer(&suggestion, donor->fields[i].name);
        if (strcmp(donor->fields[i].name, suggestion.wrong) == 0) {
            values = donor->fields[i].values;
            donor->fields[i].values = NULL;
        }
    }
    bool ok = values ? trace_set_put_field(set, source->name, values, error) != NULL
                     : fail_setting(error, source->setting,
                                    "\"%s\" is no file, and no field of the capture %s; %s",
                                    source->source, capture->path, suggestion_text(&suggestion));
    trace_set_close(donor);
    return ok;
}

bool preview_input(struct input *input, const struct input_config *config,
                   const struct capture_config *capture, struct warnings *warnings,
                   struct error *error)
{
    if (config->dataset && strcmp(config->dataset + (config->dataset[0] == '/'), "traces") != 0)
        return fail_setting(error, "input.dataset",
                            "the capture %s keeps its traces in /traces; remove this",
                            capture->path);
    struct field_source outside[MAX_FIELDS];
    struct input_config rest = *config;
    rest.fields = outside;
    rest.field_count = 0;

    struct trace_set *set = capture_preview(capture, error);
    bool ok = set != NULL;
    for (size_t i = 0; ok && i < config->field_count; i++) {
        if (is_outside_capture(&config->fields[i], capture->path))
            outside[rest.field_count++] = config->fields[i];
        else
            ok = borrow_field(set, capture, &config->fields[i], error);
    }
    if (ok)
        return input_adopt(input, set, &rest, warnings, error);
    trace_set_close(set);
    return false;
}
