#include "cli/reference.h"

#include <string.h>

#include "base/memory.h"
#include "cli/terminal.h"

static const char *const example[] = {
    "[input]",
    "path = traces.npy",
    "plaintext = textins.npy",
    "samples = 1000:3000",
    "",
    "[stats]",
    "",
    "[cpa]",
    "model = sbox_hw",
    "",
    "[cpa.lsb]          ; a label allows several analyses of one kind",
    "model = sbox_lsb",
};

static const char *const rules[] = {
    "A job captures traces, analyses them, or both. A section with no keys is a request with "
    "defaults, and all analyses share one pass over the traces.",
    "Paths are relative to the job file. On the command line, `--set section.key=value` overrides "
    "a "
    "key, and its paths are relative to the working folder.",
    "Indices count from 0, and from the start of the stored trace. A range `a:b` excludes `b`.",
    "Letter case and indentation do not matter in names and choices. `#` or `;` starts a comment, "
    "at the start of a line or after a blank. Quotes around a value keep it whole; inside them, "
    "double the quote to write one.",
    "An unknown or repeated name, or a setting that has no effect, is refused before any work.",
    "A job file is UTF-8, or UTF-16 with a byte order mark, and at most 1 MiB. It may have 256 "
    "analyses, each with a label of up to 32 letters, digits, `_` or `-`.",
};

/* Whether an earlier row of these sections has a type of the same name. */
static bool type_came_before(const struct section *first, const struct section *section, size_t row)
{
    for (const struct section *earlier = first; earlier <= section; earlier++)
        for (size_t i = 0; i < (earlier == section ? row : earlier->option_count); i++)
            if (strcmp(earlier->options[i].type->name, section->options[row].type->name) == 0)
                return true;
    return false;
}

static void for_each_type(const struct section *first, size_t count,
                          void (*print)(const struct option_type *type))
{
    for (const struct section *section = first; section < first + count; section++)
        for (size_t row = 0; row < section->option_count; row++)
            if (!section->options[row].choices && !type_came_before(first, section, row))
                print(section->options[row].type);
}

static void print_entry(const char *name, const char *text)
{
    char lead[64] = "";
    text_append(lead, sizeof lead, "  %-14s ", name);
    say_wrapped(lead, text);
}

static void print_type(const struct option_type *type)
{
    print_entry(type->name, type->form);
}

void print_job_guide(void)
{
    say("A job is an INI file:");
    say_nothing();
    for (size_t i = 0; i < COUNT_OF(example); i++)
        say("%s%s", *example[i] ? "    " : "", example[i]);
    say_nothing();
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        say_wrapped("- ", rules[i]);
    say_nothing();
    say("Sections, whose keys `tracemill help SECTION` lists:");
    for (size_t i = 0; i < job_section_count; i++)
        print_entry(job_sections[i].name, job_sections[i].help);
}

void print_section_help(const struct section *section)
{
    if (section_takes_label(section))
        say("[%s] or [%s.LABEL]", section->name, section->name);
    else
        say("[%s]", section->name);
    say_wrapped("", section->help);
    for (size_t row = 0; row < section->option_count; row++) {
        struct key_facts facts = gather_facts(&section->options[row]);
        char line[2 * sizeof facts.values] = "";
        text_append(line, sizeof line, "%s (default: %s)", facts.values, facts.fallback);
        say_nothing();
        print_entry(section->options[row].name, facts.help);
        print_entry("", line);
    }
    say_nothing();
    say("How values are written:");
    for_each_type(section, 1, print_type);
}

static void print_type_row(const struct option_type *type)
{
    say("| %s | %s |", type->name, type->form);
}

static void print_section_table(const struct section *section)
{
    say_nothing();
    say("## [%s]", section->name);
    say_nothing();
    say("%s%s", section->help, section_takes_label(section) ? " It may have a label." : "");
    say_nothing();
    say("| Key | Value | Default | Meaning |");
    say("|---|---|---|---|");
    for (size_t row = 0; row < section->option_count; row++) {
        const struct option *option = &section->options[row];
        struct key_facts facts = gather_facts(option);
        const char *code = option->fallback ? "`" : "";
        say("| `%s` | %s | %s%s%s | %s |", option->name, facts.values, code, facts.fallback, code,
            facts.help);
    }
}

void print_reference_page(void)
{
    say("# Job files");
    say_nothing();
    say("<!-- Generated from jobs/spec/options.c: tracemill help --markdown > docs/jobs.md -->");
    say_nothing();
    say("A job is an INI file. [Commands](commands.md) says how to run one and what it writes.");
    say_nothing();
    say("```ini");
    for (size_t i = 0; i < COUNT_OF(example); i++)
        say("%s", example[i]);
    say("```");
    say_nothing();
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        say_wrapped("- ", rules[i]);
    for (size_t i = 0; i < job_section_count; i++)
        print_section_table(&job_sections[i]);
    say_nothing();
    say("## Values");
    say_nothing();
    say("| Value | How it is written |");
    say("|---|---|");
    for_each_type(job_sections, job_section_count, print_type_row);
}
