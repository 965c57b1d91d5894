/* Riscure's .trs, versions 1 and 2: each record is a title, data bytes and the samples. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cipher/aes.h"
#include "traces/field.h"
#include "traces/formats/format.h"
#include "traces/formats/records/trs_header.h"
#include "traces/formats/usual_names.h"

#define UNDESCRIBED_NAME "LEGACY_DATA" /* what version 2 calls data bytes of version 1 */

struct trs {
    struct trs_header header;
    struct trace_set *set;
    const struct input_config *config;
    struct warnings *warnings;
};

static bool recognise(const struct file_start *file)
{
    return !file->is_folder && trs_recognise(file->descriptor, file->size);
}

static bool add_field(const struct trs *trs, const char *name, struct record_member member,
                      struct error *error)
{
    if (member.width > MAX_FIELD_WIDTH)
        return warnings_add(trs->warnings, error,
                            "left out as a field: %s:%s has more than %d values in a row",
                            trs->set->path, member.name, MAX_FIELD_WIDTH);
    struct array *values = record_member_open(&trs->header.records, member, error);
    return values && trace_set_put_field(trs->set, name, values, error);
}

static bool is_same_place(const struct record_member *a, const struct record_member *b)
{
    return a->offset == b->offset && a->width == b->width && strcmp(a->name, b->name) == 0;
}

/* The format's own names are the surest here. */
static struct usual_field usual_parameter(const char *name, enum direction direction)
{
    struct usual_field usual = usual_field_for(name, direction);
    if (strcmp(name, "INPUT") == 0 || strcmp(name, "OUTPUT") == 0 || strcmp(name, "KEY") == 0)
        usual.rank = 0;
    return usual;
}

/* NULL for one that says the same as an earlier one. Of two for one field, the surer has it. */
static const char *field_name_of(const struct trs *trs, const struct record_member *parameter)
{
    enum direction direction = trs->config->direction;
    bool is_group = strcasecmp(parameter->name, TRS_GROUP_NAME) == 0;
    struct usual_field usual = is_group ? (struct usual_field){"group", SIZE_MAX}
                                        : usual_parameter(parameter->name, direction);
    for (size_t i = 0; i < trs->header.parameter_count; i++) {
        const struct record_member *other = &trs->header.parameters[i];
        struct usual_field rival = usual_parameter(other->name, direction);
        if (other < parameter && is_same_place(other, parameter))
            return NULL;
        if (usual.field && rival.field && strcmp(rival.field, usual.field) == 0 && other->width &&
            (rival.rank < usual.rank || (rival.rank == usual.rank && other < parameter)))
            usual.field = NULL;
    }
    return usual.field ? usual.field : parameter->name;
}

static bool add_parameters(const struct trs *trs, uint64_t *described_bytes, struct error *error)
{
    for (size_t i = 0; i < trs->header.parameter_count; i++) {
        const struct record_member *parameter = &trs->header.parameters[i];
        const char *name = field_name_of(trs, parameter);
        if (!name || !parameter->width || strcmp(name, UNDESCRIBED_NAME) == 0)
            continue;
        if (!name[0] || trace_set_field(trs->set, name))
            return fail_input(error,
                              "%s: its parameter '%.60s' has no name of its own, so the header "
                              "contradicts itself; save it again",
                              trs->set->path, parameter->name);
        *described_bytes += parameter->width * value_size(parameter->stored.type);
        if (!add_field(trs, name, *parameter, error))
            return false;
    }
    return true;
}

/* By custom, 16 or 32 bytes without a description are the input and then the output. */
static bool add_undescribed(const struct trs *trs, uint64_t described_bytes, struct error *error)
{
    struct record_member data = trs->header.data;
    const char *input = usual_field_for("input", trs->config->direction).field;
    const char *output = usual_field_for("output", trs->config->direction).field;
    if (described_bytes >= data.width)
        return true;
    if (described_bytes || (data.width != AES_BLOCK && data.width != 2 * AES_BLOCK) ||
        input_names_field(trs->config, input) || input_names_field(trs->config, output))
        return add_field(trs, data.name, data, error);
    struct record_member first = {"data[0:16]", data.offset, AES_BLOCK, data.stored};
    struct record_member second = {"data[16:32]", data.offset + AES_BLOCK, AES_BLOCK, data.stored};
    bool both = data.width > AES_BLOCK;
    return add_field(trs, input, first, error) &&
           (!both || add_field(trs, output, second, error)) &&
           warnings_add(trs->warnings, error,
                        "the .trs does not describe its data bytes, so data[0:16] is taken for the "
                        "%s%s%s; setting input.%s says otherwise, or confirms it",
                        input, both ? " and data[16:32] for the " : "", both ? output : "", input);
}

static struct array *open_set_key(const struct trs_header *header, struct error *error)
{
    struct matrix_layout layout = {
        .offset = header->key_offset, .dimensions = 2, .shape = {1, header->key_bytes}};
    return matrix_open(header->records.file, &layout, "KEY", error);
}

static bool fill_set(const struct trs *trs, struct error *error)
{
    const struct trs_header *header = &trs->header;
    trs->set->scale = header->scale;
    trs->set->provenance = json_incref(header->provenance);
    uint64_t described_bytes = 0;
    if (!add_parameters(trs, &described_bytes, error) ||
        !add_undescribed(trs, described_bytes, error))
        return false;
    if (!is_key_size(header->key_bytes) || trace_set_field(trs->set, "key"))
        return true;
    struct array *key = open_set_key(header, error);
    return key && trace_set_put_field(trs->set, "key", key, error);
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    (void)direction;
    struct trs trs = {.config = location->config, .warnings = warnings};
    if (location->member)
        error_set(error, ERROR_INPUT, location->setting,
                  "%s: a .trs holds one set of traces, and no dataset '%s'; remove that",
                  location->path, location->member);
    else if (trs_header_read(&trs.header, location->path, error))
        trs.set =
            trace_set_around(record_member_open(&trs.header.records, trs.header.samples, error),
                             location->path, "trs", error);
    bool ok = trs.set && fill_set(&trs, error);
    trs_header_free(&trs.header);
    if (ok)
        return trs.set;
    trace_set_close(trs.set);
    return NULL;
}

static struct array *open_member(const struct trs_header *header, const struct location *location,
                                 struct error *error)
{
    const char *name = location->member ? location->member : "";
    char held[1024] = "";
    for (size_t i = 0; i < header->parameter_count + 2; i++) {
        const struct record_member *member = i < header->parameter_count    ? &header->parameters[i]
                                             : i == header->parameter_count ? &header->data
                                                                            : &header->title;
        if (!member->width)
            continue;
        if (strcasecmp(member->name, name) == 0)
            return record_member_open(&header->records, *member, error);
        text_append(held, sizeof held, "%s%s[0:%" PRIu64 "]", held[0] ? ", " : "", member->name,
                    member->width);
    }
    if (header->key_bytes && strcasecmp(name, "KEY") == 0)
        return open_set_key(header, error);
    error_set(error, ERROR_INPUT, NULL, "%s: no dataset '%s' (its traces have %s)%s",
              location->path, name, held[0] ? held : "no data bytes",
              location->member ? "" : "; name one, as FILE:PARAMETER");
    return NULL;
}

static struct array *open_array(const struct location *location, struct error *error)
{
    struct trs_header header;
    struct array *array = trs_header_read(&header, location->path, error)
                              ? open_member(&header, location, error)
                              : NULL;
    trs_header_free(&header);
    return array;
}

const struct format trs_format = {recognise, open_set, open_array};
