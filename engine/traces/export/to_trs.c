/* Riscure's .trs, version 2: a header of tagged values, then each trace after its fields. */
#include <string.h>

#include "traces/export/spool.h"
#include "traces/formats/raw.h"
#include "traces/formats/trs_tags.h"

#define LONGEST_NAME 128
#define DEFINITION_BYTES 7 /* besides the name */

static const char *const role_names[] = {"INPUT", "OUTPUT", "KEY"};

static uint8_t type_code(enum value_type type)
{
    return (uint8_t)(value_size(type) | (value_is_float(type) ? 0x10 : 0));
}

static enum value_type wider_signed_type(enum value_type type)
{
    enum value_type wider = VALUE_I64;
    value_type_find('i', 2 * value_size(type), &wider);
    return wider;
}

static size_t field_bytes(const struct outgoing *field)
{
    return range_length(field->columns) * value_size(field->type);
}

static size_t data_bytes(const struct exporter *exporter)
{
    size_t bytes = 0;
    for (size_t i = 1; i < exporter->array_count; i++)
        bytes += field_bytes(&exporter->arrays[i]);
    return bytes;
}

/* Of the fields' types, bytes have no sign and all the others do. */
static const char *admit(const struct exporter *exporter, struct outgoing *field)
{
    enum cipher_role role = take_cipher_role(exporter, field);
    if (field->type == VALUE_U64)
        return ".trs has no uint64";
    bool is_label = strcmp(field->name, "group") == 0 && field->columns.end == 1 &&
                    (value_size(field->type) == 1 || field->type == VALUE_I16);
    if (is_label || field->type == VALUE_I8)
        field->type = VALUE_I16;
    else if (field->type == VALUE_U16 || field->type == VALUE_U32)
        field->type = wider_signed_type(field->type);
    field->name = role != ROLE_NONE ? role_names[role] : is_label ? TRS_GROUP_NAME : field->name;

    for (size_t i = 1; i < exporter->array_count; i++) {
        if (strcmp(exporter->arrays[i].name, field->name) == 0)
            return "another field has its name there";
    }
    if (strlen(field->name) > LONGEST_NAME)
        return "its name is too long";
    return data_bytes(exporter) + field_bytes(field) <= UINT16_MAX
               ? NULL
               : ".trs has room for 65,535 bytes of fields in a trace";
}

static bool plan(struct exporter *exporter, struct error *error)
{
    struct outgoing *traces = &exporter->arrays[0];
    if (range_length(exporter->traces) > INT32_MAX)
        return fail_input(error, "%s: a .trs holds up to %d traces; choose a range of them",
                          exporter->request->config->path, INT32_MAX);
    traces->may_round = traces->type == VALUE_F64 || traces->type == VALUE_U32;
    if (traces->may_round)
        traces->type = VALUE_F32;
    else if (traces->type == VALUE_U8 || traces->type == VALUE_U16)
        traces->type = wider_signed_type(traces->type);
    return plan_one_file(exporter, error);
}

struct header {
    uint8_t bytes[64 + MAX_FIELDS * (DEFINITION_BYTES + LONGEST_NAME)];
    size_t size;
};

static void put(struct header *header, uint64_t value, size_t size)
{
    store_little_endian(header->bytes + header->size, value, size);
    header->size += size;
}

static void put_item(struct header *header, enum tag tag, uint64_t value, size_t size)
{
    put(header, tag, 1);
    put(header, size, 1);
    put(header, value, size);
}

static void put_definitions(struct header *header, const struct exporter *exporter)
{
    size_t length = 2;
    for (size_t i = 1; i < exporter->array_count; i++)
        length += DEFINITION_BYTES + strlen(exporter->arrays[i].name);
    put(header, TAG_DEFINITIONS, 1);
    if (length >= 0x80)
        put(header, 0x80 | 2, 1); /* the length follows in two bytes */
    put(header, length, length >= 0x80 ? 2 : 1);
    put(header, exporter->array_count - 1, 2);
    for (size_t i = 1, offset = 0; i < exporter->array_count; i++) {
        const struct outgoing *field = &exporter->arrays[i];
        put(header, strlen(field->name), 2);
        for (const char *letter = field->name; *letter; letter++)
            put(header, (uint8_t)*letter, 1);
        put(header, type_code(field->type), 1);
        put(header, range_length(field->columns), 2);
        put(header, offset, 2);
        offset += field_bytes(field);
    }
}

static char *render_values(const struct slab *slab, size_t array, struct parcel parcel, char *out,
                           void *room)
{
    enum value_type type = slab->arrays[array].type;
    size_t size = parcel_values(parcel) * value_size(type);
    const void *values = slab_values(slab, array, parcel, room);
    if (HOST_IS_BIG_ENDIAN) {
        values = memmove(room, values, size);
        swap_byte_order(room, type, parcel_values(parcel));
    }
    return mempcpy(out, values, size);
}

static size_t render(const struct slab *slab, struct parcel parcel, char *bytes, void *memo)
{
    char *out = bytes;
    for (uint64_t row = parcel.rows.begin; row < parcel.rows.end; row++) {
        struct range one = {row, row + 1};
        for (size_t i = 1; parcel.columns.begin == 0 && i < slab->array_count; i++)
            out = render_values(slab, i, (struct parcel){one, slab->arrays[i].columns}, out, memo);
        out = render_values(slab, 0, (struct parcel){one, parcel.columns}, out, memo);
    }
    return (size_t)(out - bytes);
}

static bool write_trs(struct exporter *exporter, struct error *error)
{
    const struct outgoing *traces = &exporter->arrays[0];
    struct header header = {.size = 0};
    put_item(&header, TAG_TRACES, exporter->rows, 4);
    put_item(&header, TAG_SAMPLES, range_length(traces->columns), 4);
    put_item(&header, TAG_CODING, type_code(traces->type), 1);
    put_item(&header, TAG_DATA_BYTES, data_bytes(exporter), 2);
    put_item(&header, TAG_TITLE_BYTES, 0, 1);
    put_item(&header, TAG_VERSION, 2, 1);
    put_definitions(&header, exporter);
    put_item(&header, TAG_END, 0, 0);

    struct spool spool = {.file = &exporter->destination.targets[0].file};
    struct rendering rendering = {render, sizeof(int64_t), SPOOL_PARCEL_BYTES};
    return spool_bytes(&spool, header.bytes, header.size, error) &&
           spool_arrays(&spool, exporter, exporter->arrays, exporter->array_count, &rendering,
                        error);
}

const struct writer trs_writer = {.format = "trs",
                                  .extensions = {".trs"},
                                  .most_compression = EXPORT_UNCOMPRESSED,
                                  .takes_raw = true,
                                  .forgets_direction = true,
                                  .admit = admit,
                                  .plan = plan,
                                  .write = write_trs};
