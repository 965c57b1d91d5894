#include "traces/formats/records/trs_header.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/trace_set.h"

#define MAX_ITEMS 1024
#define MAX_ITEM_BYTES (16 * MIB)
#define MAX_NOTED_PARAMETERS 1024
#define MAX_NOTED_VALUES 64
#define CODE_STRING 0x20
#define CODE_BOOL 0x31

struct item {
    uint64_t offset, length; /* of the value; the offset is 0 if there is no such item */
};

struct items {
    struct source *source;
    struct item of[UINT8_MAX + 1];
};

static bool fail_damaged(const struct source *source, const char *cause, struct error *error)
{
    return fail_input(error, "%s: %s, so this .trs is damaged; copy or save it again", source->name,
                      cause);
}

/* A length of 0x80 or more is that of the length, which unlike in ASN.1 is little-endian. */
static bool list_items(struct items *items, struct error *error)
{
    struct source *source = items->source;
    uint64_t offset = 0;
    for (unsigned count = 0; !items->of[TAG_END].offset; count++) {
        uint8_t start[2];
        uint8_t length[8];
        if (!source_read(source, start, sizeof start, offset, error))
            return false;
        size_t length_bytes = start[1] & 0x80 ? start[1] & 0x7fU : 0;
        if (count == MAX_ITEMS || start[0] < TAG_TRACES || length_bytes > sizeof length)
            return fail_damaged(source, "its header has no end", error);
        if (!source_read(source, length, length_bytes, offset + sizeof start, error))
            return false;
        struct item item = {offset + sizeof start + length_bytes,
                            start[1] & 0x80 ? load_unsigned(length, length_bytes, false)
                                            : start[1]};
        if (start[0] <= TAG_TITLE_BYTES && items->of[start[0]].offset)
            return fail_damaged(source, "its header gives a size twice", error);
        items->of[start[0]] = item;
        if (item.length > source->size - item.offset)
            return fail_damaged(source, "it is cut short inside its header", error);
        offset = item.offset + item.length;
    }
    return true;
}

bool trs_recognise(int descriptor, uint64_t size)
{
    struct error ignored;
    struct source source = source_borrow(descriptor, "");
    source.size = size;
    struct items items = {.source = &source};
    list_items(&items, &ignored);
    return (items.of[TAG_TRACES].length == 4) + (items.of[TAG_SAMPLES].length == 4) +
               (items.of[TAG_CODING].length == 1) >=
           2;
}

/* Leaves `value` as it is if there is no such item. */
static bool read_count(const struct items *items, unsigned tag, uint64_t *value,
                       struct error *error)
{
    struct item item = items->of[tag];
    uint8_t bytes[4];
    if (!item.offset)
        return true;
    if (item.length > sizeof bytes)
        return fail_damaged(items->source, "a number in its header is too long", error);
    if (!source_read(items->source, bytes, item.length, item.offset, error))
        return false;
    *value = load_unsigned(bytes, item.length, false);
    return true;
}

/* The low four bits are the size, and 0x10 marks a float. Only a parameter's bytes have no sign. */
static bool decode_type(uint64_t code, bool is_sample, enum value_type *type)
{
    if (!is_sample && (code == 1 || code == CODE_STRING || code == CODE_BOOL)) {
        *type = VALUE_U8;
        return true;
    }
    return code < CODE_STRING && value_type_find(code & 0x10 ? 'f' : 'i', code & 0xf, type);
}

static bool read_layout(struct trs_header *header, const struct items *items, struct error *error)
{
    struct records *records = &header->records;
    uint64_t coding = 0;
    if (!items->of[TAG_TRACES].offset || !items->of[TAG_SAMPLES].offset)
        return fail_damaged(items->source, "its header lacks the number of traces or samples",
                            error);
    if (!read_count(items, TAG_TRACES, &records->count, error) ||
        !read_count(items, TAG_SAMPLES, &header->samples.width, error) ||
        !read_count(items, TAG_CODING, &coding, error) ||
        !read_count(items, TAG_DATA_BYTES, &header->data.width, error) ||
        !read_count(items, TAG_TITLE_BYTES, &header->title.width, error))
        return false;
    if (!decode_type(coding, true, &header->samples.stored.type))
        return fail_damaged(items->source, "its sample coding is unknown", error);
    enum value_type type = header->samples.stored.type;
    header->data.offset = header->title.width;
    header->samples.offset = header->title.width + header->data.width;
    records->bytes = header->samples.offset + header->samples.width * value_size(type);
    records->offset = items->of[TAG_END].offset + items->of[TAG_END].length;

    uint64_t held = items->source->size - records->offset;
    uint64_t whole = held / max_u64(records->bytes, 1);
    if (whole == records->count && whole * records->bytes == held)
        return true;
    return fail_input(error,
                      "%s: its header promises %" PRIu64 " traces of %" PRIu64
                      " bytes, but it holds %" PRIu64 " and %" PRIu64
                      " bytes more, so it was cut short or never finished; copy it again, or read "
                      "what is there as raw binary with type = %s, record_samples = %" PRIu64
                      ", header = %" PRIu64 ", prefix = %" PRIu64 " and traces = 0:%" PRIu64,
                      items->source->name, records->count, records->bytes, whole,
                      held - whole * records->bytes, value_type_name(type), header->samples.width,
                      records->offset, header->samples.offset, whole);
}

/* With a NUL after it, to free(). */
static uint8_t *read_item(const struct items *items, unsigned tag, struct error *error)
{
    struct item item = items->of[tag];
    if (item.length > MAX_ITEM_BYTES) {
        fail_damaged(items->source, "an item of its header is over 16 MiB", error);
        return NULL;
    }
    uint8_t *bytes = allocate(item.length + 1, 1, error);
    if (bytes && source_read(items->source, bytes, item.length, item.offset, error))
        return bytes;
    free(bytes);
    return NULL;
}

/* Takes over `name`. */
static bool add_parameter(struct trs_header *header, char *name, struct record_member member,
                          struct error *error)
{
    const struct source *source = header->records.file->source;
    uint64_t end = member.offset + member.width * value_size(member.stored.type);
    bool ok = name &&
              (header->parameter_count < MAX_FIELDS ||
               fail_input(error, "%s: it has over %d parameters in a trace; save it with fewer",
                          source->name, MAX_FIELDS)) &&
              (end <= header->data.width ||
               fail_input(error,
                          "%s: its parameter %.60s ends at byte %" PRIu64 " of %" PRIu64
                          " data bytes, so the header contradicts itself; save it again",
                          source->name, name, end, header->data.width));
    if (!ok) {
        free(name);
        return false;
    }
    member.name = name;
    member.offset += header->data.offset;
    header->parameters[header->parameter_count++] = member;
    return true;
}

/* Writers leave 1 in whichever of the two places for a scale they do not use. */
static bool take_scale(struct trs_header *header, double scale, struct error *error)
{
    if (scale == 1 || scale == 0)
        return true;
    if (!isfinite(scale) || (header->scale != 1 && header->scale != scale))
        return fail_damaged(header->records.file->source,
                            "its Y scale is no number, or is given as two different ones", error);
    header->scale = scale;
    return true;
}

struct parameter {
    char *name;
    uint8_t code;
    struct stored_type stored;
    uint64_t count;
    const uint8_t *rest; /* the values, or for a definition the offset */
};

static json_t *describe_parameter(const struct parameter *parameter)
{
    size_t count = min_u64(parameter->count, MAX_NOTED_VALUES);
    if (parameter->code == CODE_STRING) {
        char *text = strndup((const char *)parameter->rest, parameter->count);
        json_t *string = json_text(text);
        free(text);
        return string;
    }
    if (parameter->code == 1) {
        char hex[2 * MAX_NOTED_VALUES + 1];
        hex_encode(parameter->rest, count, hex);
        return json_string(hex);
    }
    json_t *values = json_array();
    for (size_t i = 0; i < count; i++) {
        double value =
            load_value(parameter->rest + i * value_size(parameter->stored.type), parameter->stored);
        bool is_whole = !value_is_float(parameter->stored.type) && fabs(value) < 0x1p53;
        json_array_append_new(values,
                              is_whole ? json_integer((json_int_t)value) : json_finite(value));
    }
    json_t *described = json_incref(count == 1 ? json_array_get(values, 0) : values);
    json_decref(values);
    return described;
}

static bool note_parameter(struct trs_header *header, const struct parameter *parameter,
                           uint64_t offset, struct error *error)
{
    if (json_object_size(header->provenance) < MAX_NOTED_PARAMETERS)
        json_object_set_new(header->provenance, parameter->name, describe_parameter(parameter));
    if (strcasecmp(parameter->name, "KEY") == 0 && parameter->code == 1) {
        header->key_offset = offset;
        header->key_bytes = parameter->count;
    }
    return strcmp(parameter->name, "Y_SCALE") != 0 || parameter->count != 1 ||
           take_scale(header, load_value(parameter->rest, parameter->stored), error);
}

/* Each is a name, a type and a count, and then its values or its offset in the data bytes. */
static bool parse_parameters(struct trs_header *header, const struct items *items, unsigned tag,
                             const uint8_t *bytes, struct error *error)
{
    struct item item = items->of[tag];
    bool defines = tag == TAG_DEFINITIONS;
    uint64_t at = 2;
    for (uint64_t left = item.length < at ? 0 : load_unsigned(bytes, 2, false); left; left--) {
        uint64_t name_length = at + 2 <= item.length ? load_unsigned(bytes + at, 2, false) : 0;
        const char *name = (const char *)bytes + at + 2;
        at += 2 + name_length + 3;
        struct parameter parameter = {0};
        if (at > item.length || !decode_type(bytes[at - 3], false, &parameter.stored.type))
            return fail_damaged(items->source, "a parameter is cut off or of no known type", error);
        parameter.code = bytes[at - 3];
        parameter.count = load_unsigned(bytes + at - 2, 2, false);
        parameter.rest = bytes + at;
        uint64_t offset = item.offset + at;
        at += defines ? 2 : parameter.count * value_size(parameter.stored.type);
        if (at > item.length)
            return fail_damaged(items->source, "a parameter is cut off", error);
        parameter.name = text_format(error, "%.*s", (int)name_length, name);
        struct record_member member = {.offset =
                                           defines ? load_unsigned(parameter.rest, 2, false) : 0,
                                       .width = parameter.count,
                                       .stored = parameter.stored};
        bool ok = parameter.name && (defines ? add_parameter(header, parameter.name, member, error)
                                             : note_parameter(header, &parameter, offset, error));
        if (!defines)
            free(parameter.name);
        if (!ok)
            return false;
    }
    return true;
}

static bool read_parameters(struct trs_header *header, const struct items *items, unsigned tag,
                            struct error *error)
{
    uint8_t *bytes = read_item(items, tag, error);
    bool ok = bytes && parse_parameters(header, items, tag, bytes, error);
    free(bytes);
    return ok;
}

/* Version 1 may say where in the data bytes these three are. */
static bool read_roles(struct trs_header *header, const struct items *items, struct error *error)
{
    static const char *const names[] = {"INPUT", "OUTPUT", "KEY"};
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        struct record_member member = {0};
        if (!read_count(items, TAG_INPUT_OFFSET + i, &member.offset, error) ||
            !read_count(items, TAG_INPUT_BYTES + i, &member.width, error) ||
            (member.width && !add_parameter(header, text_copy(names[i], error), member, error)))
            return false;
    }
    return true;
}

static bool read_notes(struct trs_header *header, const struct items *items, struct error *error)
{
    static const struct {
        const char *name;
        enum tag tag;
        uint8_t code;
    } notes[] = {{"version", TAG_VERSION, CODE_BOOL},
                 {"title", TAG_TITLE, CODE_STRING},
                 {"description", TAG_DESCRIPTION, CODE_STRING},
                 {"x_label", TAG_X_LABEL, CODE_STRING},
                 {"y_label", TAG_Y_LABEL, CODE_STRING},
                 {"X_OFFSET", TAG_X_OFFSET, 0x04},
                 {"X_SCALE", TAG_X_SCALE, 0x14},
                 {"Y_SCALE", TAG_Y_SCALE, 0x14}};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(notes); i++) {
        struct parameter note = {.name = (char *)notes[i].name, .code = notes[i].code};
        decode_type(note.code, false, &note.stored.type);
        note.count = items->of[notes[i].tag].length / value_size(note.stored.type);
        if (!note.count)
            continue;
        uint8_t *bytes = read_item(items, notes[i].tag, error);
        note.rest = bytes;
        ok = bytes && note_parameter(header, &note, 0, error);
        free(bytes);
    }
    return ok;
}

bool trs_header_read(struct trs_header *header, const char *path, struct error *error)
{
    *header = (struct trs_header){
        .records.file = share_source(source_open_file(path, error), error),
        .title.name = "title",
        .data.name = "data",
        .parameters = allocate(MAX_FIELDS, sizeof *header->parameters, error),
        .scale = 1,
        .provenance = json_object(),
    };
    if (!header->records.file || !header->parameters)
        return false;
    struct items items = {.source = header->records.file->source};
    return list_items(&items, error) && read_layout(header, &items, error) &&
           read_parameters(header, &items, TAG_SET_PARAMETERS, error) &&
           read_notes(header, &items, error) &&
           read_parameters(header, &items, TAG_DEFINITIONS, error) &&
           read_roles(header, &items, error);
}

void trs_header_free(struct trs_header *header)
{
    for (size_t i = 0; i < header->parameter_count; i++)
        free((char *)header->parameters[i].name);
    free(header->parameters);
    json_decref(header->provenance);
    shared_source_release(header->records.file);
}
