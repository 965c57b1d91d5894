#include "traces/formats/bundle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/usual_names.h"

#define SHOWN_ENTRIES 20

static void describe_entries(const struct bundle *bundle, const struct catalogue *catalogue,
                             char *list, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < catalogue->count; i++) {
        const struct entry *entry = &catalogue->entries[i];
        if (entry->is_group || ++count > SHOWN_ENTRIES)
            continue;
        text_append(list, size, "%s%s", count > 1 ? ", " : "", bundle_show(bundle, entry->name));
        if (entry->dimensions > 0)
            text_append(list, size, " %" PRIu64, entry->rows);
        if (entry->dimensions > 1)
            text_append(list, size, " x %" PRIu64 "%s", entry->columns,
                        entry->dimensions > 2 ? " x ..." : "");
    }
    if (count > SHOWN_ENTRIES || catalogue->incomplete)
        text_append(list, size, "%s", count ? " and more" : "nothing readable");
}

/* Adds " (it holds /a 100 x 16, /b 100)" to the message, unless `name` is one of those. */
static void append_contents(struct bundle *bundle, const char *name, struct error *error)
{
    struct catalogue catalogue = {0};
    struct error ignored;
    bool wanted = bundle->ops->list(bundle, "", true, &catalogue, &ignored);
    for (size_t i = 0; wanted && i < catalogue.count; i++)
        wanted = catalogue.entries[i].is_group || strcmp(catalogue.entries[i].name, name) != 0;
    char list[sizeof error->message / 2] = "";
    describe_entries(bundle, &catalogue, list, sizeof list);
    if (wanted)
        text_append(error->message, sizeof error->message, " (it holds %s)",
                    list[0] ? list : "no datasets");
    catalogue_free(&catalogue);
}

static bool is_array(const struct entry *entry)
{
    return !entry->is_group;
}

static bool has_trace_name(const struct entry *entry)
{
    return is_array(entry) && is_usual_trace_name(entry->last_part) && entry->dimensions != 0;
}

static bool could_be_traces(const struct entry *entry)
{
    return is_array(entry) && (entry->dimensions == 2 || entry->dimensions < 0) &&
           !strcasestr(entry->name, "/metadata/") &&
           !usual_field_for(entry->last_part, DIRECTION_UNSET).field;
}

static bool has_trace_name_and_shape(const struct entry *entry)
{
    return has_trace_name(entry) && could_be_traces(entry);
}

static bool could_be_numeric_traces(const struct entry *entry)
{
    return could_be_traces(entry) && (entry->numeric || entry->dimensions < 0);
}

static bool is_group_of_traces(const struct entry *entry)
{
    return entry->is_group && is_usual_trace_name(entry->last_part);
}

struct rule {
    bool deep;
    bool (*fits)(const struct entry *entry);
};

/* Counts the entries that fit the rule, and gives the name of one that is alone in that. */
static bool apply_rule(struct bundle *bundle, struct rule rule, size_t *count, char **name,
                       struct error *error)
{
    struct catalogue catalogue = {0};
    bool ok = bundle->ops->list(bundle, "", rule.deep, &catalogue, error);
    const char *fitting = NULL;
    for (size_t i = 0; i < catalogue.count; i++) {
        if (rule.fits(&catalogue.entries[i])) {
            fitting = catalogue.entries[i].name;
            ++*count;
        }
    }
    if (ok && *count == 1 && !(catalogue.incomplete && rule.deep)) {
        *name = text_copy(fitting, error);
        ok = *name != NULL;
    }
    catalogue_free(&catalogue);
    return ok;
}

/* The array's name from the root, to free(). The first rule that anything fits decides. */
static char *choose(struct bundle *bundle, const struct rule *rules, size_t rule_count,
                    struct error *error)
{
    const struct location *location = bundle->location;
    if (location->member)
        return text_format(error, "/%s", location->member + strspn(location->member, "/"));
    char *name = NULL;
    size_t count = 0;
    for (size_t i = 0; !count && i < rule_count; i++) {
        if (!apply_rule(bundle, rules[i], &count, &name, error))
            return NULL;
    }
    if (!name) {
        error_set(error, ERROR_INPUT, NULL, "%s: cannot tell which dataset to read",
                  location->path);
        append_contents(bundle, "", error);
        text_append(error->message, sizeof error->message, "; name it in %s%s", location->setting,
                    strcmp(location->setting, "input.dataset") == 0 ? "" : ", as FILE:DATASET");
    }
    return name;
}

static struct array *open_chosen(struct bundle *bundle, const char *name, struct error *error)
{
    struct array *array = name ? bundle->ops->open(bundle, name, error) : NULL;
    if (array || !name)
        return array;
    append_contents(bundle, name, error);
    if (bundle->location->member)
        error_set(error, error->kind, bundle->location->setting, "%s", error->message);
    return NULL;
}

struct trace_set *bundle_open_traces(struct bundle *bundle, const char *format, char **name,
                                     struct error *error)
{
    static const struct rule rules[] = {
        {false, has_trace_name_and_shape}, {true, has_trace_name_and_shape},
        {false, has_trace_name},           {true, could_be_numeric_traces},
        {true, could_be_traces},           {false, is_group_of_traces}};
    *name = choose(bundle, rules, COUNT_OF(rules), error);
    return trace_set_around(open_chosen(bundle, *name, error), bundle->location->path, format,
                            error);
}

struct array *bundle_open_array(struct bundle *bundle, struct error *error)
{
    char *name = choose(bundle, &(struct rule){true, is_array}, 1, error);
    struct array *array = open_chosen(bundle, name, error);
    free(name);
    return array;
}
