#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/memory.h"

char *text_format(struct error *error, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        return text;
    error_set(error, ERROR_FAILED, NULL, "out of memory");
    return NULL;
}

char *text_copy(const char *text, struct error *error)
{
    return text_format(error, "%s", text);
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
    size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
}

bool text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool text_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

void hex_encode(const uint8_t *bytes, size_t count, char *hex)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        hex[2 * i] = digits[bytes[i] >> 4];
        hex[2 * i + 1] = digits[bytes[i] & 15];
    }
    hex[2 * count] = '\0';
}

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
}

size_t hex_decode(const char *text, uint8_t *bytes, size_t capacity)
{
    size_t count = 0;
    while (*(text += strspn(text, " \t:,"))) {
        if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X'))
            text += 2;
        if (count == capacity || !isxdigit((unsigned char)text[0]) ||
            !isxdigit((unsigned char)text[1]))
            return 0;
        bytes[count++] = (uint8_t)(digit_value(text[0]) << 4 | digit_value(text[1]));
        text += 2;
    }
    return count;
}

struct short_text format_size(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    struct short_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0 && amount < 10, amount, units[unit]);
    return size;
}

/* The length of the valid UTF-8 sequence at `text`, or 0. Jansson is the judge. */
static size_t sequence_length(const char *text)
{
    unsigned char lead = (unsigned char)text[0];
    size_t length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    json_t *probe = json_stringn(text, strnlen(text, length));
    bool valid = probe != NULL;
    json_decref(probe);
    return valid ? length : 0;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;

    static const char replacement[] = "\xef\xbf\xbd";
    char *mended = calloc(strlen(text) + 1, sizeof replacement);
    if (!mended)
        return NULL;
    for (char *end = mended; *text;) {
        size_t length = sequence_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    string = json_string(mended);
    free(mended);
    return string;
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_range(struct range range)
{
    return json_pack("[II]", (json_int_t)range.begin, (json_int_t)range.end);
}

const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

uint64_t count_of(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool flag_of(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

struct range range_of(const json_t *object, const char *key)
{
    const json_t *ends = json_object_get(object, key);
    return (struct range){(uint64_t)json_integer_value(json_array_get(ends, 0)),
                          (uint64_t)json_integer_value(json_array_get(ends, 1))};
}

struct unique_name make_unique_name(void)
{
    uint8_t bytes[16] = {0};
    while (getrandom(bytes, sizeof bytes, 0) < 0 && errno == EINTR)
        continue;
    struct unique_name name;
    hex_encode(bytes, sizeof bytes, name.text);
    return name;
}

void json_add_once(json_t *list, const char *text)
{
    for (size_t i = 0; text && i < json_array_size(list); i++) {
        if (strcmp(json_string_value(json_array_get(list, i)), text) == 0)
            return;
    }
    json_array_append_new(list, json_string(text));
}

struct short_text grouped(uint64_t count)
{
    struct short_text digits = count >= 1000 ? grouped(count / 1000) : (struct short_text){""};
    text_append(digits.text, sizeof digits.text, count >= 1000 ? ",%03" PRIu64 : "%" PRIu64,
                count % 1000);
    return digits;
}

struct short_text counted(uint64_t count, const char *noun)
{
    struct short_text words = grouped(count);
    text_append(words.text, sizeof words.text, " %s%s", noun, count == 1 ? "" : "s");
    return words;
}
