#include "spec/types.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cipher/aes.h"
#include "spec/ini_file.h"
#include "spec/numbers.h"
#include "spec/paths.h"
#include "spec/settings.h"
#include "spec/suggest.h"
#include "traces/input.h"
#include "traces/sliced.h"
#include "traces/where.h"

#define MAX_NAME_LENGTH 200
#define SIZE_OF_TRUE (4 * GIB)

static bool set_canonical(struct setting *setting, const char *text, struct error *error)
{
    setting->canonical = text_copy(text, error);
    return setting->canonical != NULL;
}

static bool fail_form(const struct setting *setting, struct error *error)
{
    const struct option_type *type = setting->option->type;
    return fail_input(error, "\"%.60s\" is no %s; write %s", setting->value, type->name,
                      type->form);
}

static bool fail_limits(const struct setting *setting, struct error *error)
{
    char values[128];
    option_describe_values(setting->option, values, sizeof values);
    return fail_input(error, "%.60s is out of range; choose from %s", setting->value, values);
}

static bool read_text(struct setting *setting, void *target, struct error *error)
{
    (void)error;
    *(char **)target = setting->value;
    return true;
}

static bool read_name(struct setting *setting, void *target, struct error *error)
{
    const char *name = setting->value;
    if (name[0] == '.' || strpbrk(name, "/\\") || strlen(name) > MAX_NAME_LENGTH)
        return fail_form(setting, error);
    return read_text(setting, target, error);
}

static bool read_condition(struct setting *setting, void *target, struct error *error)
{
    ini_plain_blanks(setting->value);
    return where_check_syntax(setting->value, setting->name, error) &&
           read_text(setting, target, error);
}

static bool resolve_value(struct setting *setting, const char *folder, struct error *error)
{
    char *path = path_resolve(folder, setting->value, error);
    if (!path)
        return false;
    free(setting->value);
    setting->value = path;
    return true;
}

static bool read_path(struct setting *setting, void *target, struct error *error)
{
    if (!resolve_value(setting, setting->folder, error))
        return false;
    setting->canonical = path_absolute(setting->value, error);
    return setting->canonical && read_text(setting, target, error);
}

static bool read_paths(struct setting *setting, void *target, struct error *error)
{
    struct path_list items = {0};
    char *resolved = path_list_split(&items, setting->folder, setting->value, error)
                         ? path_list_text(&items, error)
                         : NULL;
    if (resolved) {
        free(setting->value);
        setting->value = resolved;
        setting->canonical = list_absolute(&items, error);
    }
    path_list_free(&items);
    return resolved && setting->canonical && read_text(setting, target, error);
}

static bool read_flag(struct setting *setting, void *target, struct error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(words[i], setting->value) == 0) {
            *(enum flag_setting *)target = i % 2 ? FLAG_TRUE : FLAG_FALSE;
            return set_canonical(setting, words[i % 2], error);
        }
    }
    return fail_form(setting, error);
}

static bool read_choice(struct setting *setting, void *target, struct error *error)
{
    const struct option *option = setting->option;
    struct suggestion suggestion = {.wrong = setting->value};
    for (unsigned i = 0; option->choices[i]; i++) {
        if (strcasecmp(option->choices[i], setting->value) == 0) {
            *(unsigned *)target = (unsigned)option->min + i;
            return set_canonical(setting, option->choices[i], error);
        }
        suggestion_offer(&suggestion, option->choices[i]);
    }
    if (suggestion.nearest)
        return fail_input(error, "\"%.60s\" is not among %s; %s", setting->value, suggestion.all,
                          suggestion_text(&suggestion));
    return fail_input(error, "\"%.60s\" is not available; %s", setting->value,
                      suggestion_text(&suggestion));
}

static bool read_whole_number(struct setting *setting, uint64_t *number,
                              bool (*parse)(const char *, uint64_t *), struct error *error)
{
    const struct option *option = setting->option;
    if (option->allows_auto && strcasecmp(setting->value, "auto") == 0) {
        *number = 0;
        return set_canonical(setting, "auto", error);
    }
    if (!parse(setting->value, number))
        return fail_form(setting, error);
    if (*number < option->min || *number > option->max)
        return fail_limits(setting, error);
    setting->canonical = parse == parse_size ? text_copy(write_size(*number).text, error)
                                             : text_format(error, "%" PRIu64, *number);
    return setting->canonical != NULL;
}

static bool read_count(struct setting *setting, void *target, struct error *error)
{
    return read_whole_number(setting, target, parse_count, error);
}

static bool read_optional_count(struct setting *setting, void *target, struct error *error)
{
    struct optional_count *count = target;
    count->given = true;
    return read_count(setting, &count->value, error);
}

static bool read_number_type(struct setting *setting, void *target, struct error *error)
{
    struct stored_type stored;
    return stored_type_parse(setting->value, &stored, error) && read_text(setting, target, error);
}

static bool read_size(struct setting *setting, void *target, struct error *error)
{
    ini_plain_blanks(setting->value);
    return read_whole_number(setting, target, parse_size, error);
}

static bool read_flag_or_size(struct setting *setting, void *target, struct error *error)
{
    enum flag_setting flag = FLAG_UNSET;
    if (!read_flag(setting, &flag, error))
        return read_size(setting, target, error);
    *(uint64_t *)target = flag == FLAG_TRUE ? SIZE_OF_TRUE : 0;
    return true;
}

static bool read_integer(struct setting *setting, void *target, struct error *error)
{
    const bool negative = setting->value[0] == '-';
    uint64_t magnitude = 0;
    if (!parse_count(setting->value + negative, &magnitude))
        return fail_form(setting, error);
    if (magnitude > setting->option->max)
        return fail_limits(setting, error);
    *(int64_t *)target = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    setting->canonical = text_format(error, "%" PRId64, *(int64_t *)target);
    return setting->canonical != NULL;
}

static bool read_real(struct setting *setting, void *target, struct error *error)
{
    double *real = target;
    if (!parse_real(setting->value, real))
        return fail_form(setting, error);
    if (*real < (double)setting->option->min || *real > (double)setting->option->max)
        return fail_limits(setting, error);
    *real += 0.0; /* no negative zero */
    return set_canonical(setting, write_real(*real).text, error);
}

static bool read_key(struct setting *setting, void *target, struct error *error)
{
    ini_plain_blanks(setting->value);
    if (hex_decode(setting->value, target, AES_BLOCK) != AES_BLOCK)
        return fail_form(setting, error);
    char hex[2 * AES_BLOCK + 1];
    hex_encode(target, AES_BLOCK, hex);
    return set_canonical(setting, hex, error);
}

static bool parse_end(char *text, uint64_t *index)
{
    text = ini_trim(text);
    return *text == '\0' || (parse_count(text, index) && *index != RANGE_OPEN);
}

bool parse_window(const char *text, size_t length, struct window *window)
{
    char copy[128];
    if (length >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, text, length) = '\0';
    char *colon = strchr(copy, ':');
    if (!colon)
        return false;
    *colon = '\0';
    *window = (struct window){.given = true, .has_begin = colon > copy, .range = RANGE_ALL};
    return parse_end(copy, &window->range.begin) && parse_end(colon + 1, &window->range.end);
}

static bool read_window(struct setting *setting, void *target, struct error *error)
{
    struct window *window = target;
    uint64_t bare = 0;
    if (parse_count(setting->value, &bare) && bare < RANGE_OPEN)
        return fail_input(error,
                          "a bare number is no range; write 0:%" PRIu64 " for the first %" PRIu64
                          ", or %" PRIu64 ":%" PRIu64 " for that one alone",
                          bare, bare, bare, bare + 1);
    if (!parse_window(setting->value, strlen(setting->value), window))
        return fail_form(setting, error);
    if (range_is_empty(window->range))
        return fail_input(error, "%s is empty; a:b excludes b, so make b larger than a",
                          setting->value);
    char text[48] = "";
    if (window->has_begin)
        text_append(text, sizeof text, "%" PRIu64, window->range.begin);
    text_append(text, sizeof text, ":");
    if (window->range.end != RANGE_OPEN)
        text_append(text, sizeof text, "%" PRIu64, window->range.end);
    return set_canonical(setting, text, error);
}

static bool read_range(struct setting *setting, void *target, struct error *error)
{
    struct window window = {0};
    if (!read_window(setting, &window, error))
        return false;
    *(struct range *)target = window.range;
    return true;
}

/* Adds the bytes that "3", "0:8" or "8:" stands for; false if it is anything else. */
static bool parse_byte_item(const char *text, size_t length, struct byte_list *list)
{
    struct window window = {.range = RANGE_ALL};
    char copy[32];
    snprintf(copy, sizeof copy, "%.*s", (int)length, text);
    if (length < sizeof copy && parse_count(ini_trim(copy), &window.range.begin))
        window.range.end = window.range.begin + 1;
    else if (!parse_window(text, length, &window))
        return false;
    const struct range bytes = window.range;
    const bool open = bytes.end == RANGE_OPEN;
    if (range_is_empty(bytes) || (open ? bytes.begin + 1 : bytes.end) > MAX_FIELD_WIDTH)
        return false;
    if (open)
        list->all_from = min_u64(list->all_from, bytes.begin);
    else
        memset(list->listed + bytes.begin, true, range_length(bytes));
    return true;
}

static bool read_bytes(struct setting *setting, void *target, struct error *error)
{
    struct byte_list *list = target;
    list->all_from = RANGE_OPEN;
    for (const char *item = setting->value; *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (!parse_byte_item(item, length, list))
            return fail_form(setting, error);
        item += length;
    }

    char text[4 * MAX_FIELD_WIDTH] = "";
    for (size_t begin = 0, end = 0; begin < MAX_FIELD_WIDTH; begin = ++end) {
        while (end < MAX_FIELD_WIDTH && byte_list_has(list, end))
            end++;
        if (end > begin)
            text_append(text, sizeof text, "%s%zu", *text ? "," : "", begin);
        if (end > list->all_from)
            text_append(text, sizeof text, ":");
        else if (end > begin + 1)
            text_append(text, sizeof text, ":%zu", end);
    }
    return set_canonical(setting, text, error);
}

static bool read_interval(struct setting *setting, void *target, struct error *error)
{
    if (strcasecmp(setting->value, "log") != 0)
        return read_count(setting, target, error);
    *(uint64_t *)target = REPORT_LOG;
    return set_canonical(setting, "log", error);
}

static bool read_field(struct setting *setting, void *target, struct error *error)
{
    struct input_config *input = target;
    if (input->field_count == MAX_FIELDS)
        return fail_input(error, "a job can name at most %d fields; remove some", MAX_FIELDS);
    struct field_source *fields =
        reallocate(input->fields, input->field_count + 1, sizeof *fields, error);
    if (!fields)
        return false;
    input->fields = fields;
    if (setting->value[0] == '~' && !resolve_value(setting, ".", error))
        return false;
    fields[input->field_count++] = (struct field_source){
        .name = strrchr(setting->name, '.') + 1,
        .setting = setting->name,
        .source = setting->value,
        .folder = setting->folder,
    };
    return true;
}

#define COUNT_FORM "a whole number, as 100000 or 100_000 or 1e5"
#define RANGE_FORM "a:b, which counts from 0 and excludes b; either end may be left out"

const struct option_type type_bytes = {
    "list of bytes", "indices from 0 and ranges of them, as 2 or 0:8 or 0,4,8", false, read_bytes};
const struct option_type type_choice = {"choice", "one of the listed words", false, read_choice};
const struct option_type type_condition = {
    "condition", "comparisons of fields, as group == 1 and plaintext[0] < 16", false,
    read_condition};
const struct option_type type_count = {"count", COUNT_FORM, true, read_count};
const struct option_type type_field = {
    "field", "a dataset in the input's file, another file, or FILE:DATASET", false, read_field};
const struct option_type type_flag = {"flag", "true or false", false, read_flag};
const struct option_type type_flag_or_size = {"flag or size", "true, false, or a size such as 20G",
                                              false, read_flag_or_size};
const struct option_type type_integer = {"integer", "a whole number, as 5 or -5", true,
                                         read_integer};
const struct option_type type_interval = {"interval", "a number of traces, or log", true,
                                          read_interval};
const struct option_type type_key = {"key", "16 bytes as 32 hex digits", false, read_key};
const struct option_type type_name = {
    "name", "up to 200 bytes with no slash and no leading dot, since it names a folder", false,
    read_name};
const struct option_type type_number_type = {
    "number type",
    "int8, uint8, int16, uint16, int32, uint32, float32 or float64; big-endian as int16be", false,
    read_number_type};
const struct option_type type_optional_count = {"count", COUNT_FORM, true, read_optional_count};
const struct option_type type_path = {"path", "absolute, or relative to the job file", false,
                                      read_path};
const struct option_type type_paths = {
    "list of paths", "files, folders or patterns such as t*.npy, with commas between", false,
    read_paths};
const struct option_type type_range = {"range", RANGE_FORM, false, read_range};
const struct option_type type_real = {"number", "a decimal number, as 2 or 0.5", true, read_real};
const struct option_type type_size = {"size", "a number with K, M, G or T, as 512M or 1.5G", false,
                                      read_size};
const struct option_type type_text = {"text", "any text", false, read_text};
const struct option_type type_window = {"range", RANGE_FORM, false, read_window};
