#include "traces/export/export.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/export/stream.h"
#include "traces/field.h"

static const struct writer *const writers[] = {&store_writer, &npz_writer, &npy_writer, &trs_writer,
                                               &csv_writer};

struct key_name {
    char text[sizeof((struct error *)0)->setting];
};

static struct key_name key_name(const struct export_config *config, const char *key)
{
    struct key_name name = {""};
    text_append(name.text, sizeof name.text, "%s.%s", config->name, key);
    return name;
}

static const struct writer *find_writer(const struct export_config *config, struct error *error)
{
    const char *dot = strrchr(config->path, '.');
    char known[128] = "";
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        for (const char *const *extension = writers[i]->extensions; *extension; extension++) {
            if (dot && strcasecmp(dot, *extension) == 0)
                return writers[i];
            text_append(known, sizeof known, "%s%s", *known ? ", " : "", *extension);
        }
    }
    error_set(error, ERROR_INPUT, key_name(config, "path").text,
              "%s: its extension names no format that can be written; use one of %s", config->path,
              known);
    return NULL;
}

bool export_check_config(const struct export_config *config, struct error *error)
{
    const struct writer *writer = find_writer(config, error);
    if (!writer)
        return false;
    if (config->compression > writer->most_compression)
        return fail_setting(
            error, key_name(config, "compression").text,
            "%s: the %s format has no such compression; %s", config->path, writer->format,
            writer->most_compression == EXPORT_DEFLATE ? "choose none or deflate" : "remove this");
    return config->raw != FLAG_TRUE || writer->takes_raw ||
           fail_setting(error, key_name(config, "raw").text,
                        "%s: raw has no effect, since a store always holds the integers; remove it",
                        config->path);
}

bool export_list_files(const struct export_config *config, struct names *files, struct error *error)
{
    const struct writer *writer = find_writer(config, error);
    if (writer == &npy_writer)
        return npy_set_list_files(config->path, files, error);
    return writer && names_add(files, config->path, strlen(config->path), error);
}

enum cipher_role take_cipher_role(const struct exporter *exporter, struct outgoing *field)
{
    const char *name = field->field->name;
    if (!field_name_is_cipher_data(name))
        return ROLE_NONE;
    field->as_bytes = true;
    field->type = VALUE_U8;
    if (strcmp(name, "key") == 0)
        return ROLE_KEY;
    bool decrypts = exporter->request->input_config->direction == DIRECTION_DECRYPT;
    return (strcmp(name, "ciphertext") == 0) == decrypts ? ROLE_INPUT : ROLE_OUTPUT;
}

bool plan_one_file(struct exporter *exporter, struct error *error)
{
    const char *path = exporter->request->config->path;
    return destination_add(&exporter->destination, path, (size_t)(strrchr(path, '.') - path),
                           error);
}

json_t *describe_origin(const struct exporter *exporter)
{
    const struct export_request *request = exporter->request;
    const struct trace_set *set = request->input->set;
    json_t *conditions = json_array();
    if (request->input_config->where)
        json_array_append_new(conditions, json_text(request->input_config->where));
    if (request->config->where)
        json_array_append_new(conditions, json_text(request->config->where));
    return json_pack(
        "{s:o, s:s, s:o, s:o, s:o, s:O*, s:s, s:O*}", "path", json_text(set->path), "format",
        set->format, "traces", json_range(exporter->traces), "samples",
        json_range(input_stored_range(exporter->request->input, exporter->arrays[0].columns)),
        "where", conditions, "preprocessing", request->input->preprocessing, "tracemill_version",
        TRACEMILL_VERSION, "provenance", set->provenance);
}

static bool choose_rows(struct exporter *exporter, struct error *error)
{
    const struct export_request *request = exporter->request;
    const struct export_config *config = request->config;
    const struct input *input = request->input;
    if (range_is_empty(input->traces))
        return fail_input(error, "%s: it has no traces to write", input->set->path);
    exporter->traces = config->traces;
    if (!fit_range(&exporter->traces, input->traces, "traces", key_name(config, "traces").text,
                   error))
        return false;
    const char *texts[] = {request->input_config->where, config->where};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!texts[i])
            continue;
        exporter->conditions[i] = where_compile(
            texts[i], input->set, i ? key_name(config, "where").text : "input.where", error);
        if (!exporter->conditions[i])
            return false;
    }
    return true;
}

static bool choose_samples(struct exporter *exporter, struct error *error)
{
    const struct export_config *config = exporter->request->config;
    const struct input *input = exporter->request->input;
    const struct trace_set *set = input->set;
    enum value_type type = set->traces->type;
    if (config->raw == FLAG_TRUE && type != input->stored_type)
        return fail_setting(error, key_name(config, "raw").text,
                            "the job turns the samples into float64, for [filter] or for a t-test "
                            "above order 1; remove this, or export in a job of its own");
    if (config->raw == FLAG_TRUE && value_is_float(type))
        return fail_setting(error, key_name(config, "raw").text,
                            "%s: raw has no effect, since its samples are stored as %s; remove it",
                            set->traces->name, value_type_name(type));
    struct outgoing *traces = &exporter->arrays[exporter->array_count++];
    *traces = (struct outgoing){
        .source = set->traces, .columns = config->samples, .type = type, .scale = 1};
    exporter->scale = 1;

    bool were_floats = value_is_float(set->float_type);
    if (config->raw == FLAG_TRUE || !exporter->writer->takes_raw) {
        traces->negative_zeros = config->raw == FLAG_TRUE ? NULL : set->negative_zeros;
        exporter->scale = set->scale;
        exporter->offset = set->offset;
    } else if (were_floats || set->scale != 1 || set->offset != 0) {
        traces->type = were_floats ? set->float_type : value_is_float(type) ? type : VALUE_F32;
        traces->scale = set->scale;
        traces->offset = set->offset;
        traces->negative_zeros = set->negative_zeros;
    }
    return input_fit_samples(input, &traces->columns, key_name(config, "samples").text, error);
}

/* Texts and keys come first, so that they get the room in a format that has little. */
static bool choose_fields(struct exporter *exporter, bool cipher_data, struct error *error)
{
    const struct trace_set *set = exporter->request->input->set;
    for (const struct field *field = set->fields; field < set->fields + set->field_count; field++) {
        if (field_name_is_cipher_data(field->name) != cipher_data)
            continue;
        struct outgoing array = {.name = field->name,
                                 .field = field,
                                 .source = field->values,
                                 .columns = {0, field->values->columns},
                                 .type = field->values->type,
                                 .scale = 1};
        const char *obstacle = exporter->writer->admit(exporter, &array);
        if (!obstacle)
            exporter->arrays[exporter->array_count++] = array;
        else if (!warnings_add(exporter->warnings, error,
                               "%s: the field '%s' is left out, since %s",
                               exporter->request->config->path, field->name, obstacle))
            return false;
    }
    return true;
}

static bool warn_of_lost_scale(const struct exporter *exporter, struct error *error)
{
    return exporter->writer->keeps_scale || (exporter->scale == 1 && exporter->offset == 0) ||
           warnings_add(exporter->warnings, error,
                        "%s: the %s format has no place for the scale and offset; a value is the "
                        "integer x %.17g + %.17g",
                        exporter->request->config->path, exporter->writer->format, exporter->scale,
                        exporter->offset);
}

static bool warn_of_lost_direction(const struct exporter *exporter, struct error *error)
{
    return !exporter->writer->forgets_direction ||
           exporter->request->input_config->direction != DIRECTION_DECRYPT ||
           warnings_add(exporter->warnings, error,
                        "%s: the %s format has no place to say that the device decrypts; read it "
                        "with input.direction = decrypt",
                        exporter->request->config->path, exporter->writer->format);
}

static bool prepare(struct exporter *exporter, struct error *error)
{
    const struct export_config *config = exporter->request->config;
    exporter->writer = export_check_config(config, error) ? find_writer(config, error) : NULL;
    if (!exporter->writer || !choose_rows(exporter, error) || !choose_samples(exporter, error) ||
        !choose_fields(exporter, true, error) || !choose_fields(exporter, false, error))
        return false;
    exporter->destination.existing = config->overwrite == FLAG_TRUE ? EXISTING_REPLACED
                                     : config->refuses_existing     ? EXISTING_REFUSED
                                                                    : EXISTING_KEPT_ASIDE;
    if (!exporter->writer->plan(exporter, error) ||
        !destination_check(&exporter->destination, exporter->request->input->set, error)) {
        error_set(error, error->kind, key_name(config, "path").text, "%s", error->message);
        return false;
    }
    exporter->stored_type = exporter->arrays[0].type;
    return warn_of_lost_scale(exporter, error) && warn_of_lost_direction(exporter, error);
}

static json_t *describe(const struct exporter *exporter)
{
    json_t *files = json_array();
    for (size_t i = 0; i < exporter->destination.count; i++)
        json_array_append_new(files, json_text(exporter->destination.targets[i].path));
    json_t *fields = json_array();
    for (size_t i = 1; i < exporter->array_count; i++)
        json_array_append_new(fields, json_text(exporter->arrays[i].field->name));
    return json_pack(
        "{s:s, s:o, s:o, s:s, s:o, s:o, s:o}", "format", exporter->writer->format, "path",
        json_text(exporter->request->config->path), "files", files, "dtype",
        value_type_name(exporter->stored_type), "traces", json_range(exporter->traces), "samples",
        json_range(input_stored_range(exporter->request->input, exporter->arrays[0].columns)),
        "fields", fields);
}

static void release(struct exporter *exporter)
{
    destination_free(&exporter->destination);
    for (size_t i = 0; i < COUNT_OF(exporter->conditions); i++)
        where_free(exporter->conditions[i]);
}

json_t *export_plan(const struct export_request *request, struct warnings *warnings,
                    struct error *error)
{
    struct exporter exporter = {.request = request, .warnings = warnings};
    json_t *plan = prepare(&exporter, error) ? describe(&exporter) : NULL;
    release(&exporter);
    return plan;
}

static bool write_files(struct exporter *exporter, struct error *error)
{
    const struct export_config *config = exporter->request->config;
    const struct trace_set *set = exporter->request->input->set;
    if (!count_selected_rows(exporter, error))
        return false;
    if (!exporter->rows)
        return fail_setting(error, config->where ? key_name(config, "where").text : "input.where",
                            "no trace of %s meets the condition; widen it", set->path);
    /* Checked again, since the writing may have taken long. */
    return destination_begin(&exporter->destination, error) &&
           exporter->writer->write(exporter, error) &&
           (!exporter->rounded ||
            warnings_add(
                exporter->warnings, error,
                "%s: some samples were rounded to float32, since the %s format has nothing "
                "more exact; a store or an .npz keeps them",
                config->path, exporter->writer->format)) &&
           destination_check(&exporter->destination, set, error) &&
           destination_publish(&exporter->destination, exporter->warnings, error);
}

json_t *export_run(const struct export_request *request, struct warnings *warnings,
                   struct monitor *monitor, struct error *error)
{
    struct exporter exporter = {.request = request, .warnings = warnings, .monitor = monitor};
    json_t *result =
        prepare(&exporter, error) && write_files(&exporter, error) ? describe(&exporter) : NULL;
    json_object_set_new(result, "traces_written", json_integer((json_int_t)exporter.rows));
    json_object_set_new(result, "samples_written",
                        json_integer((json_int_t)range_length(exporter.arrays[0].columns)));
    json_object_set_new(result, "bytes", json_integer((json_int_t)exporter.destination.bytes));
    json_object_set_new(result, "scale", json_real(exporter.scale));
    json_object_set_new(result, "offset", json_real(exporter.offset));
    release(&exporter);
    return result;
}
