/* Raw binary, which says nothing about itself: the job gives the layout of its records. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "traces/formats/format.h"
#include "traces/formats/records/records.h"

struct binary {
    struct records records;
    struct record_member samples, extras[2];
    uint64_t surplus_bytes;
};

/* For a field's own file, written as "FILE:16 bytes". 0 for any other member. */
static uint64_t bytes_in_a_row(const struct location *location)
{
    if (location->config || !location->member)
        return 0;
    char *end = NULL;
    uint64_t bytes = strtoull(location->member, &end, 10);
    return strcmp(end + (*end == ' '), "bytes") == 0 && bytes <= UINT32_MAX ? bytes : 0;
}

static bool recognise(const struct file_start *file)
{
    const struct input_config *config = file->location.config;
    if (file->is_folder || !config)
        return !file->is_folder && bytes_in_a_row(&file->location);
    const struct record_config *record = &config->record;
    return record->samples || record->header.given || record->prefix.given || record->suffix.given;
}

static bool describe(struct binary *binary, const struct location *location, struct error *error)
{
    const struct input_config *config = location->config;
    struct record_config record = {.samples = bytes_in_a_row(location)};
    struct stored_type stored = {VALUE_U8, false};
    if (config) {
        record = config->record;
        if (!config->type || !record.samples)
            return fail_input(error,
                              "%s: raw binary needs both input.type and input.record_samples; give "
                              "them, or remove input.header, input.prefix and input.suffix",
                              location->path);
        if (!stored_type_parse(config->type, &stored, error))
            return false;
    }
    uint64_t end_of_samples = record.prefix.value + record.samples * value_size(stored.type);
    *binary = (struct binary){
        .records = {.offset = record.header.value, .bytes = end_of_samples + record.suffix.value},
        .samples = {NULL, record.prefix.value, record.samples, stored},
        .extras = {{.name = "prefix", .width = record.prefix.value},
                   {.name = "suffix", .offset = end_of_samples, .width = record.suffix.value}},
    };
    return true;
}

/* The size is the only check of the layout, so a rest is refused unless the job gives an end. */
static bool open_binary(struct binary *binary, const struct location *location, struct error *error)
{
    struct records *records = &binary->records;
    if (!describe(binary, location, error) ||
        !(records->file = share_source(source_open_file(location->path, error), error)))
        return false;
    uint64_t size = records->file->source->size;
    uint64_t held = range_length((struct range){records->offset, size});
    records->count = held / max_u64(records->bytes, 1);
    binary->surplus_bytes = held - records->count * records->bytes;
    bool has_end = location->config && location->config->traces.end != RANGE_OPEN;
    if (records->count && (!binary->surplus_bytes || (has_end && !location->is_part)))
        return true;
    return fail_input(error,
                      "%s: its %" PRIu64 " bytes are not a header of %" PRIu64
                      " and whole records of %" PRIu64 ", since %" PRIu64
                      " are left over; correct the layout%s",
                      location->path, size, records->offset, records->bytes, binary->surplus_bytes,
                      records->count && location->config && !location->is_part
                          ? ", or give input.traces an end if the file was cut short"
                          : "");
}

static bool fill_set(struct trace_set *set, const struct binary *binary, struct warnings *warnings,
                     struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(binary->extras); i++) {
        struct record_member extra = binary->extras[i];
        if (extra.width == 0 || extra.width > MAX_FIELD_WIDTH)
            continue;
        struct array *values = record_member_open(&binary->records, extra, error);
        if (!values || !trace_set_put_field(set, extra.name, values, error))
            return false;
    }
    return !binary->surplus_bytes ||
           warnings_add(warnings, error, "%s: its last %" PRIu64 " bytes are no whole record",
                        set->path, binary->surplus_bytes);
}

static struct trace_set *open_set(const struct location *location, enum direction direction,
                                  struct warnings *warnings, struct error *error)
{
    (void)direction;
    struct binary binary = {0};
    struct trace_set *set = NULL;
    if (location->member)
        error_set(error, ERROR_INPUT, location->setting,
                  "%s: raw binary has no dataset '%s'; remove that", location->path,
                  location->member);
    else if (open_binary(&binary, location, error))
        set = trace_set_around(record_member_open(&binary.records, binary.samples, error),
                               location->path, "raw", error);
    bool ok = set && fill_set(set, &binary, warnings, error);
    shared_source_release(binary.records.file);
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}

static struct array *open_array(const struct location *location, struct error *error)
{
    struct binary binary = {0};
    struct array *array = NULL;
    if (open_binary(&binary, location, error)) {
        const struct record_member *member = location->config ? NULL : &binary.samples;
        for (size_t i = 0; !member && i < COUNT_OF(binary.extras); i++) {
            if (binary.extras[i].width && strcasecmp(location->member, binary.extras[i].name) == 0)
                member = &binary.extras[i];
        }
        if (member)
            array = record_member_open(&binary.records, *member, error);
        else
            error_set(error, ERROR_INPUT, NULL,
                      "%s: no dataset '%s' (its records have a prefix of %" PRIu64
                      " bytes and a suffix of %" PRIu64 ", to be named as in suffix[0:16])",
                      location->path, location->member, binary.extras[0].width,
                      binary.extras[1].width);
    }
    shared_source_release(binary.records.file);
    return array;
}

const struct format binary_format = {recognise, open_set, open_array};
