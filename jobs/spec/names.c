#include "spec/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "spec/suggest.h"

#define MAX_LABEL_LENGTH 32
#define MAX_FIELD_NAME_LENGTH 64

static void lower_case(char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        text[i] = (char)tolower((unsigned char)text[i]);
}

static bool is_word(const char *text, const char *punctuation, size_t most)
{
    size_t length = 0;
    while (text[length] &&
           (isalnum((unsigned char)text[length]) || strchr(punctuation, text[length])))
        length++;
    return length > 0 && length <= most && text[length] == '\0';
}

static bool check_label(const struct section *section, const char *label, struct error *error)
{
    if (!section_takes_label(section))
        return fail_input(error, "only an analysis or an export can have a label; write [%s]",
                          section->name);
    return is_word(label, "_-", MAX_LABEL_LENGTH) ||
           fail_input(error,
                      "\"%.60s\" cannot be a label, which names a file; use 1 to %d letters, "
                      "digits, _ or -",
                      label, MAX_LABEL_LENGTH);
}

const struct section *check_section_name(char *name, struct error *error)
{
    lower_case(name, strlen(name));
    const struct section *section = section_find(name);
    const char *dot = strchr(name, '.');
    if (section)
        return !dot || check_label(section, dot + 1, error) ? section : NULL;

    char kind[64] = "";
    text_append(kind, sizeof kind, "%.*s", (int)strcspn(name, "."), name);
    struct suggestion suggestion = {.wrong = kind};
    for (size_t i = 0; i < job_section_count; i++)
        suggestion_offer(&suggestion, job_sections[i].name);
    error_set(error, ERROR_INPUT, NULL, "there is no section [%.60s]; %s%s", name,
              suggestion_text(&suggestion),
              strpbrk(name, " :") ? " (a label follows a dot, as in [cpa.last])" : "");
    return NULL;
}

/* "[capture] or [input]"; empty if no section has the key. */
static void list_sections_with(const char *key, char *list, size_t size)
{
    list[0] = '\0';
    for (size_t i = 0; i < job_section_count; i++)
        if (option_find(&job_sections[i], key))
            text_append(list, size, "%s[%s]", *list ? " or " : "", job_sections[i].name);
}

void refuse_homeless_key(const char *key, struct error *error)
{
    char sections[256];
    list_sections_with(key, sections, sizeof sections);
    error_set(error, ERROR_INPUT, NULL, "\"%.60s\" comes before any section; put it under %s", key,
              *sections ? sections : "a header such as [job]");
}

static void refuse_unknown_key(const struct section *section, const char *key, struct error *error)
{
    struct suggestion suggestion = {.wrong = key};
    for (size_t i = 0; i < section->option_count; i++)
        suggestion_offer(&suggestion, section->options[i].name);
    char sections[256];
    list_sections_with(key, sections, sizeof sections);
    error_set(error, ERROR_INPUT, NULL, "[%s] has no key \"%.60s\"%s%s; %s", section->name, key,
              *sections ? ", which belongs in " : "", sections, suggestion_text(&suggestion));
}

static bool check_byte_suffix(char *suffix, struct error *error)
{
    size_t digits = strspn(suffix, "0123456789");
    if (digits == 0 || suffix[digits] || strtoull(suffix, NULL, 10) >= MAX_FIELD_WIDTH)
        return fail_input(error,
                          "\"%.60s\" is no key byte; put a number from 0 to %d after the dot",
                          suffix, MAX_FIELD_WIDTH - 1);
    while (suffix[0] == '0' && suffix[1])
        memmove(suffix, suffix + 1, strlen(suffix));
    return true;
}

/* A field's name keeps its case, as it does in files. */
static bool check_name_suffix(const struct section *section, const struct option *option,
                              const char *suffix, struct error *error)
{
    if (!is_word(suffix, "_", MAX_FIELD_NAME_LENGTH) || isdigit((unsigned char)suffix[0]))
        return fail_input(error,
                          "\"%.60s\" cannot name a field; use up to %d letters, digits or _, and "
                          "begin with a letter",
                          suffix, MAX_FIELD_NAME_LENGTH);
    const struct option *own = option_find(section, suffix);
    return !own || own->type != option->type ||
           fail_input(error, "that field has a key of its own; write %s = ...", own->name);
}

const struct option *check_key_name(const struct section *section, char *key, struct error *error)
{
    const struct option *option = option_find(section, key);
    if (!option) {
        refuse_unknown_key(section, key, error);
        return NULL;
    }
    size_t stem = strcspn(key, ".");
    lower_case(key, stem);
    if (option->suffix == SUFFIX_BYTE && !check_byte_suffix(key + stem + 1, error))
        return NULL;
    if (option->suffix == SUFFIX_NAME && !check_name_suffix(section, option, key + stem + 1, error))
        return NULL;
    return option;
}
