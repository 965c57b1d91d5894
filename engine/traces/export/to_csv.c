/* CSV: a row of names, then for each trace its fields and its samples. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/export/spool.h"

#define SAMPLE_PREFIX "sample_"
#define VALUE_BYTES 32 /* "-2.2250738585072014e-308" and a separator, with room to spare */
#define MEMO_BITS 13
#define HEADER_PIECE_BYTES (256 * KIB)
#define LONGEST_NAME 1024

/* An ADC gives few different floats, and finding the digits of one is slow. */
struct known_float {
    uint64_t bits;
    char text[VALUE_BYTES - 1];
    uint8_t length;
};

struct memo {
    struct known_float samples[1 << MEMO_BITS];
    double room[SPOOL_PARCEL_BYTES / VALUE_BYTES];
};

static const char *admit(const struct exporter *exporter, struct outgoing *field)
{
    take_cipher_role(exporter, field);
    if (strncmp(field->name, SAMPLE_PREFIX, strlen(SAMPLE_PREFIX)) == 0) {
        const char *rest = field->name + strlen(SAMPLE_PREFIX);
        if (!rest[strspn(rest, "0123456789")])
            return "it would pass for a sample";
    }
    return strlen(field->name) <= LONGEST_NAME ? NULL : "its name is too long";
}

/* The fewest digits that read back as the same number of this type. */
static size_t print_float(char *text, double value, enum value_type type)
{
    bool single = type == VALUE_F32;
    bool subnormal = fabs(value) < (single ? FLT_MIN : DBL_MIN);
    int length = 0;
    for (int digits = subnormal ? 1
                      : single  ? FLT_DIG
                                : DBL_DIG;
         digits <= DBL_DECIMAL_DIG; digits++) {
        length = snprintf(text, VALUE_BYTES - 1, "%.*g", digits, isnan(value) ? NAN : value);
        if (isnan(value) || (single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    if (!strpbrk(text, ".en")) /* so that it does not come back as an integer, or lose its sign */
        length += snprintf(text + length, sizeof ".0", ".0");
    return (size_t)length;
}

static char *print_sample(char *out, double value, enum value_type type, struct memo *memo)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    struct known_float *known =
        &memo->samples[(bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> (64 - MEMO_BITS)];
    if (!known->length || known->bits != bits) {
        known->bits = bits;
        known->length = (uint8_t)print_float(known->text, value, type);
    }
    memcpy(out, known->text, sizeof known->text);
    return out + known->length;
}

static char *print_integer(char *out, const void *values, enum value_type type, size_t index)
{
    int64_t value = value_size(type) == sizeof value ? ((const int64_t *)values)[index]
                                                     : (int64_t)value_at(values, type, index);
    bool negative = value < 0 && type != VALUE_U64;
    char digits[VALUE_BYTES];
    char *first = digits + sizeof digits;
    uint64_t rest = negative ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (negative)
        *--first = '-';
    return mempcpy(out, first, (size_t)(digits + sizeof digits - first));
}

/* Each cell is followed by a comma. */
static char *print_cells(char *out, const struct slab *slab, size_t index, struct parcel parcel,
                         struct memo *memo)
{
    const struct outgoing *array = &slab->arrays[index];
    const void *values = slab_values(slab, index, parcel, memo->room);
    size_t count = parcel_values(parcel);
    if (array->as_bytes) {
        hex_encode(values, count, stpcpy(out, "0x"));
        return stpcpy(strchr(out, '\0'), ",");
    }
    bool floats = value_is_float(array->type);
    for (size_t i = 0; i < count; i++) {
        if (!floats)
            out = print_integer(out, values, array->type, i);
        else if (array->field)
            out += print_float(out, value_at(values, array->type, i), array->type);
        else
            out = print_sample(out, value_at(values, array->type, i), array->type, memo);
        *out++ = ',';
    }
    return out;
}

static size_t render(const struct slab *slab, struct parcel parcel, char *bytes, void *memo)
{
    char *out = bytes;
    for (uint64_t row = parcel.rows.begin; row < parcel.rows.end; row++) {
        struct range one = {row, row + 1};
        for (size_t i = 1; parcel.columns.begin == 0 && i < slab->array_count; i++)
            out = print_cells(out, slab, i, (struct parcel){one, slab->arrays[i].columns}, memo);
        out = print_cells(out, slab, 0, (struct parcel){one, parcel.columns}, memo);
        if (parcel.columns.end == range_length(slab->arrays[0].columns))
            out[-1] = '\n';
    }
    return (size_t)(out - bytes);
}

/* A spreadsheet takes a cell that starts like a formula for one, unless ' comes first. */
static char *print_field_name(char *out, const struct outgoing *field, uint64_t column)
{
    bool quoted = strpbrk(field->name, ",;\"\t\r\n") != NULL;
    out = stpcpy(out, quoted ? "\"" : "");
    out = stpcpy(out, strspn(field->name, "=+-@\t\r") ? "'" : "");
    for (const char *letter = field->name; *letter; letter++) {
        if (*letter == '"')
            *out++ = '"';
        *out++ = *letter;
    }
    if (!field->as_bytes && field->columns.end > 1)
        out += snprintf(out, VALUE_BYTES, "[%" PRIu64 "]", column);
    return stpcpy(out, quoted ? "\"" : "");
}

static bool write_names(struct spool *spool, const struct exporter *exporter, char *text,
                        struct error *error)
{
    char *out = text;
    for (size_t i = 1; i <= exporter->array_count; i++) {
        const struct outgoing *array = &exporter->arrays[i % exporter->array_count];
        struct range columns = array->as_bytes ? (struct range){0, 1} : array->columns;
        for (uint64_t column = columns.begin; column < columns.end; column++) {
            if (array->field)
                out = print_field_name(out, array, column);
            else
                out += snprintf(out, VALUE_BYTES, SAMPLE_PREFIX "%" PRIu64,
                                column * exporter->request->input->step);
            bool is_last = !array->field && column + 1 == columns.end;
            *out++ = is_last ? '\n' : ',';
            if (!is_last && (size_t)(out - text) < HEADER_PIECE_BYTES)
                continue;
            if (!spool_bytes(spool, text, (size_t)(out - text), error))
                return false;
            out = text;
        }
    }
    return true;
}

static bool write_csv(struct exporter *exporter, struct error *error)
{
    struct spool spool = {.file = &exporter->destination.targets[0].file};
    char *text = allocate(HEADER_PIECE_BYTES + 2 * (LONGEST_NAME + VALUE_BYTES), 1, error);
    bool ok = text && write_names(&spool, exporter, text, error);
    free(text);
    struct rendering rendering = {render, VALUE_BYTES, sizeof(struct memo)};
    return ok && spool_arrays(&spool, exporter, exporter->arrays, exporter->array_count, &rendering,
                              error);
}

const struct writer csv_writer = {.format = "csv",
                                  .extensions = {".csv"},
                                  .most_compression = EXPORT_UNCOMPRESSED,
                                  .takes_raw = true,
                                  .admit = admit,
                                  .plan = plan_one_file,
                                  .write = write_csv};
