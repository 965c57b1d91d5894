#include "spec/profile_file.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "scpi/replies.h"
#include "spec/ini_file.h"
#include "spec/suggest.h"

#define SECTION "scpi"
#define MAX_VALUES 100

static const struct rule {
    enum {
        FORM_TEXT,
        FORM_COMMAND,
        FORM_QUERY,
        FORM_NUMBER_OR_QUERY,
        FORM_CODE,
        FORM_TYPE
    } form;
    bool repeats, is_required;
} rules[PROFILE_KEYS] = {
    [PROFILE_IDENTITY] = {FORM_TEXT},
    [PROFILE_SETUP] = {FORM_COMMAND, .repeats = true},
    [PROFILE_ERRORS] = {FORM_QUERY},
    [PROFILE_ARM] = {FORM_COMMAND, .repeats = true, .is_required = true},
    [PROFILE_ARMED] = {FORM_QUERY, .is_required = true},
    [PROFILE_ARMED_ANSWER] = {FORM_TEXT, .repeats = true, .is_required = true},
    [PROFILE_DONE] = {FORM_QUERY, .is_required = true},
    [PROFILE_DONE_ANSWER] = {FORM_TEXT, .repeats = true, .is_required = true},
    [PROFILE_FETCH] = {FORM_COMMAND, .repeats = true},
    [PROFILE_DATA] = {FORM_QUERY, .is_required = true},
    [PROFILE_TYPE] = {FORM_TYPE, .is_required = true},
    [PROFILE_LOWEST] = {FORM_CODE},
    [PROFILE_HIGHEST] = {FORM_CODE},
    [PROFILE_SCALE] = {FORM_NUMBER_OR_QUERY},
    [PROFILE_ZERO_CODE] = {FORM_NUMBER_OR_QUERY, .repeats = true},
    [PROFILE_OFFSET] = {FORM_NUMBER_OR_QUERY, .repeats = true},
};

static bool check_characters(const char *value, struct error *error)
{
    if (!*value)
        return fail_input(error, "the key has no value; give one, or remove the line");
    for (const char *at = value; *at; at++) {
        if (*at < ' ' || *at > '~')
            return fail_input(error, "\"%.60s\" has a character that is not ASCII; type it anew",
                              value);
        if (*at == '{' && !text_starts_with(at, SAMPLES_PLACEHOLDER))
            return fail_input(
                error, "\"%.60s\" is no placeholder; the only one is " SAMPLES_PLACEHOLDER, at);
    }
    return true;
}

static bool check_form(struct scpi_profile *profile, enum profile_key key, const char *value,
                       struct error *error)
{
    const bool is_query = strchr(value, '?') != NULL;
    double number = 0;
    const bool is_number = !strchr(value, ' ') && scpi_parse_number(value, &number);
    switch (rules[key].form) {
    case FORM_QUERY:
        return is_query || fail_input(error, "\"%.60s\" is no query; it needs a ?", value);
    case FORM_NUMBER_OR_QUERY:
        return is_query || (is_number && (key != PROFILE_SCALE || number != 0)) ||
               fail_input(error, "\"%.60s\" cannot be the %s; write a query, or a number as 0.5",
                          value, profile_key_names[key]);
    case FORM_CODE:
        if (!is_number || number != trunc(number) || fabs(number) > UINT16_MAX)
            return fail_input(error, "\"%.60s\" is no ADC code; write a whole number", value);
        *(key == PROFILE_LOWEST ? &profile->lowest : &profile->highest) = (int32_t)number;
        return true;
    case FORM_TYPE:
        return (stored_type_parse(value, &profile->stored, error) &&
                value_size(profile->stored.type) <= 2) ||
               fail_input(error,
                          "\"%.60s\" is no type of ADC codes; write int8, uint8, int16 or "
                          "uint16, with be after it for big-endian",
                          value);
    default:
        return true;
    }
}

static bool add_value(struct scpi_profile *profile, enum profile_key key, const char *given,
                      struct error *error)
{
    char value[MAX_COMMAND_LENGTH + 1];
    if (snprintf(value, sizeof value, "%s", given) > MAX_COMMAND_LENGTH)
        return fail_input(error, "the value is over %d characters; split it", MAX_COMMAND_LENGTH);
    ini_plain_blanks(value);
    struct names *values = &profile->values[key];
    if (values->count == (rules[key].repeats ? MAX_VALUES : 1))
        return fail_input(error, "%s is given %s; remove one", profile_key_names[key],
                          rules[key].repeats ? "too often" : "twice");
    return check_characters(value, error) && check_form(profile, key, value, error) &&
           names_add(values, value, strlen(value), error);
}

static bool visit_entry(void *profile, const struct ini_entry *entry, struct error *error)
{
    if (strcasecmp(entry->section, SECTION) != 0)
        return fail_input(error,
                          "a profile has the one section [" SECTION "]; put all keys under that");
    if (!entry->key)
        return true;
    if (!*entry->key || *entry->key == '*')
        return fail_input(error, "the command has no key; write it as setup = COMMAND");
    struct suggestion suggestion = {.wrong = entry->key};
    for (enum profile_key key = 0; key < PROFILE_KEYS; key++) {
        if (strcasecmp(entry->key, profile_key_names[key]) == 0)
            return add_value(profile, key, entry->value, error);
        suggestion_offer(&suggestion, profile_key_names[key]);
    }
    return fail_input(error, "a profile has no key \"%.60s\"; %s", entry->key,
                      suggestion_text(&suggestion));
}

static bool settle_codes(struct scpi_profile *profile, const char *path, struct error *error)
{
    const int32_t codes = 1 << 8 * value_size(profile->stored.type);
    const int32_t least = value_is_signed(profile->stored.type) ? -codes / 2 : 0;
    const int32_t most = least + codes - 1;
    if (!profile->values[PROFILE_LOWEST].count)
        profile->lowest = least;
    if (!profile->values[PROFILE_HIGHEST].count)
        profile->highest = most;
    return (least <= profile->lowest && profile->lowest < profile->highest &&
            profile->highest <= most) ||
           fail_input(
               error,
               "%s: lowest and highest do not fit the type; give them in order, from %d to %d",
               path, least, most);
}

static bool check_complete(const struct scpi_profile *profile, const char *path,
                           struct error *error)
{
    const struct names *values = profile->values;
    for (size_t key = 0; key < PROFILE_KEYS; key++) {
        if (rules[key].is_required && !values[key].count)
            return fail_input(error, "%s: the key %s is missing; add it under [" SECTION "]", path,
                              profile_key_names[key]);
    }
    if (strcasecmp(values[PROFILE_ARMED].items[0], values[PROFILE_DONE].items[0]) != 0)
        return true;
    for (size_t i = 0; i < values[PROFILE_ARMED_ANSWER].count; i++) {
        const char *armed = values[PROFILE_ARMED_ANSWER].items[i];
        for (size_t j = 0; j < values[PROFILE_DONE_ANSWER].count; j++) {
            if (strcasecmp(armed, values[PROFILE_DONE_ANSWER].items[j]) == 0)
                return fail_input(error,
                                  "%s: %s means both armed and done, so an old trace could pass "
                                  "for a new one; remove it from one of them",
                                  path, armed);
        }
    }
    return true;
}

struct scpi_profile *profile_file_read(const char *path, struct error *error)
{
    struct scpi_profile *profile = allocate(1, sizeof *profile, error);
    if (profile && ini_file_read(path, NULL, visit_entry, profile, error) &&
        check_complete(profile, path, error) && settle_codes(profile, path, error))
        return profile;
    scpi_profile_free(profile);
    return NULL;
}
