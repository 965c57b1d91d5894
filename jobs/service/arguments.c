#include "service/arguments.h"

#include <math.h>
#include <string.h>

#include "spec/numbers.h"
#include "spec/suggest.h"
#include "spec/types.h"
#include "traces/input.h"

static bool has_type(const json_t *property, const char *type)
{
    return strcmp(text_of(property, "type"), type) == 0;
}

static const json_t *find_property(const json_t *schema, const char *name, struct error *error)
{
    json_t *properties = json_object_get(schema, "properties");
    const json_t *property = json_object_get(properties, name);
    if (property)
        return property;
    struct suggestion suggestion = {.wrong = name};
    for (void *at = json_object_iter(properties); at; at = json_object_iter_next(properties, at))
        suggestion_offer(&suggestion, json_object_iter_key(at));
    error_set(error, ERROR_INPUT, NULL, "there is no argument \"%.60s\"; %s", name,
              json_object_size(properties) ? suggestion_text(&suggestion) : "this takes none");
    return NULL;
}

static bool check_number(const json_t *property, const char *name, const json_t *value,
                         struct error *error)
{
    const bool whole = has_type(property, "integer");
    const double number = json_number_value(value);
    const double least = number_of(property, "minimum");
    const double most = number_of(property, "maximum");
    return (json_is_number(value) && (!whole || number == floor(number)) && number >= least &&
            number <= most) ||
           fail_input(error, "%s: give a %s from %.0f to %.0f", name,
                      whole ? "whole number" : "number", least, most);
}

static bool check_text(const json_t *property, const char *name, const json_t *value,
                       struct error *error)
{
    if (!json_is_string(value))
        return fail_input(error, "%s: give a string", name);
    const json_t *choices = json_object_get(property, "enum");
    struct suggestion suggestion = {.wrong = json_string_value(value)};
    for (size_t i = 0; i < json_array_size(choices); i++) {
        if (json_equal(json_array_get(choices, i), value))
            return true;
        suggestion_offer(&suggestion, json_string_value(json_array_get(choices, i)));
    }
    return !choices || fail_input(error, "%s: there is no \"%.60s\"; %s", name, suggestion.wrong,
                                  suggestion_text(&suggestion));
}

static bool check_value(const json_t *property, const char *name, const json_t *value,
                        struct error *error)
{
    if (has_type(property, "string"))
        return check_text(property, name, value, error);
    if (has_type(property, "boolean"))
        return json_is_boolean(value) || fail_input(error, "%s: give true or false", name);
    if (!has_type(property, "array"))
        return check_number(property, name, value, error);
    const uint64_t most = count_of(property, "maxItems");
    bool ok = (json_is_array(value) && json_array_size(value) <= most) ||
              fail_input(error, "%s: give a list of up to %ju", name, (uintmax_t)most);
    for (size_t i = 0; ok && i < json_array_size(value); i++)
        ok = check_value(json_object_get(property, "items"), name, json_array_get(value, i), error);
    return ok;
}

json_t *arguments_check(const json_t *schema, json_t *given, struct error *error)
{
    json_t *checked = json_object();
    bool ok =
        !given || json_is_object(given) || fail_input(error, "give the arguments as an object");
    const char *name;
    json_t *value;
    json_object_foreach(given, name, value)
    {
        const json_t *property = ok ? find_property(schema, name, error) : NULL;
        ok = property && (json_is_null(value) || check_value(property, name, value, error));
        if (ok && json_is_real(value) && has_type(property, "integer")) /* 1.0, as schemas allow */
            json_object_set_new(checked, name, json_integer((json_int_t)json_real_value(value)));
        else if (ok && !json_is_null(value))
            json_object_set(checked, name, value);
    }
    json_object_foreach(json_object_get(schema, "properties"), name, value)
    {
        if (!json_object_get(checked, name))
            json_object_set(checked, name, json_object_get(value, "default"));
    }
    const json_t *required = json_object_get(schema, "required");
    for (size_t i = 0; ok && i < json_array_size(required); i++) {
        name = json_string_value(json_array_get(required, i));
        ok = json_object_get(checked, name) ||
             fail_input(error, "the argument \"%s\" is missing; add it", name);
    }
    if (ok)
        return checked;
    json_decref(checked);
    return NULL;
}

/* What does not parse stays text, for the check to refuse. */
static json_t *parse_text(const json_t *property, const char *text)
{
    uint64_t count = 0;
    double real = 0;
    if (has_type(property, "integer") && parse_count(text, &count) && count <= INT64_MAX)
        return json_integer((json_int_t)count);
    if (has_type(property, "number") && parse_real(text, &real))
        return json_real(real);
    if (has_type(property, "boolean") && (strcmp(text, "true") == 0 || strcmp(text, "false") == 0))
        return json_boolean(text[0] == 't');
    return json_string(text);
}

bool arguments_add_text(json_t *arguments, const json_t *schema, const char *name, const char *text,
                        struct error *error)
{
    const json_t *property = find_property(schema, name, error);
    if (!property)
        return false;
    json_t *earlier = json_object_get(arguments, name);
    const bool is_list = has_type(property, "array");
    if (earlier && !(is_list && json_is_array(earlier)))
        return fail_input(error, "%s is given twice; remove one", name);
    json_t *value = parse_text(property, text);
    if (!value)
        return fail_input(error, "%s: this is not UTF-8; encode it so", name);
    if (earlier)
        json_array_append_new(earlier, value);
    else
        json_object_set_new(arguments, name, is_list ? json_pack("[o]", value) : value);
    return true;
}

bool argument_range(const json_t *arguments, const char *name, struct range available,
                    struct range *range, struct error *error)
{
    const char *text = json_string_value(json_object_get(arguments, name));
    struct window window = {.range = RANGE_ALL};
    if (text && !parse_window(text, strlen(text), &window))
        return fail_input(error, "%s: \"%.60s\" is no range; write %s", name, text,
                          type_range.form);
    *range =
        (struct range){window.has_begin ? window.range.begin : available.begin, window.range.end};
    if (fit_range(range, available, name, NULL, error))
        return true;
    error_prefix(error, "%s", name);
    return false;
}
