#include "spec/facts.h"

#include "base/text.h"

struct key_facts gather_facts(const struct option *option)
{
    struct key_facts facts = {.fallback = option->fallback ? option->fallback : option->unset};
    char limits[sizeof facts.values];
    option_describe_values(option, limits, sizeof limits);
    text_append(facts.values, sizeof facts.values, "%s%s%s",
                option->choices ? "" : option->type->name, *limits && !option->choices ? ", " : "",
                limits);
    text_append(facts.help, sizeof facts.help, "%s", option->help);
    if (option->needs.key)
        text_append(facts.help, sizeof facts.help, " Only with %s = %s.", option->needs.key,
                    option->needs.value);
    if (option->unless.key)
        text_append(facts.help, sizeof facts.help, " Not with %s = %s.", option->unless.key,
                    option->unless.value);
    return facts;
}

json_t *describe_section(const struct section *section)
{
    json_t *keys = json_array();
    for (size_t row = 0; row < section->option_count; row++) {
        const struct option *option = &section->options[row];
        struct key_facts facts = gather_facts(option);
        json_array_append_new(keys, json_pack("{s:s, s:s, s:s, s:s?, s:s}", "name", option->name,
                                              "type", option->type->name, "values", facts.values,
                                              "default", option->fallback, "help", facts.help));
    }
    return json_pack("{s:s, s:s, s:b, s:o}", "name", section->name, "help", section->help,
                     "labelled", section_takes_label(section), "keys", keys);
}

json_t *describe_sections(void)
{
    json_t *sections = json_array();
    for (size_t i = 0; i < job_section_count; i++)
        json_array_append_new(sections, describe_section(&job_sections[i]));
    return sections;
}
