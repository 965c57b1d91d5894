/* `help`, and --help. */
#include <string.h>

#include "cli/commands.h"
#include "cli/reference.h"
#include "cli/shell_help.h"
#include "cli/terminal.h"
#include "spec/suggest.h"

#define JOBS_TOPIC "jobs"

static void print_overview(void)
{
    say("tracemill analyses power traces, to learn whether a device leaks its key.");
    say_nothing();
    say("Usage: tracemill COMMAND [ARGUMENTS] [FLAGS]");
    say_nothing();
    for (size_t i = 0; i < command_count; i++)
        say("  %-9s %s", commands[i].name, commands[i].summary);
    say_nothing();
    say("A first attack, on simulated traces:");
    say("  printf '[capture]\\n[cpa]\\n' > first.ini && tracemill run first.ini");
    say_nothing();
    say("`tracemill COMMAND --help` lists a command's flags, and `tracemill help jobs`");
    say("says how to write a job. Exit status: 0 done, 1 failed while running, 2 bad");
    say("usage, job or input, 3 an `expect` was not met, 128+n stopped by signal n.");
}

static void print_command_help(const struct command *command)
{
    say("Usage: tracemill %s %s%s[FLAGS]", command->name, command->operands,
        *command->operands ? " " : "");
    say_nothing();
    say("%s.", command->summary);
    say_nothing();
    say_wrapped("", command->details);
    say_nothing();
    for (enum flag_id id = 0; id < FLAG_COUNT; id++) {
        if (!command_takes(command, id))
            continue;
        char usage[64] = "";
        char lead[80] = "";
        text_append(usage, sizeof usage, "%s %s", flags[id].name,
                    flags[id].value ? flags[id].value : "");
        text_append(lead, sizeof lead, "  %-16s ", usage);
        say_wrapped(lead, flags[id].help);
    }
}

static json_t *describe_command(const struct command *command)
{
    json_t *names = json_array();
    for (enum flag_id id = 0; id < FLAG_COUNT; id++)
        if (command_takes(command, id))
            json_array_append_new(names, json_string(flags[id].name));
    return json_pack("{s:s, s:s, s:s, s:o}", "name", command->name, "operands", command->operands,
                     "help", command->summary, "flags", names);
}

static json_t *describe_everything(void)
{
    json_t *command_list = json_array();
    for (size_t i = 0; i < command_count; i++)
        json_array_append_new(command_list, describe_command(&commands[i]));
    return json_pack("{s:o, s:o}", "commands", command_list, "sections", describe_sections());
}

static bool refuse_topic(const char *topic, struct error *error)
{
    struct suggestion suggestion = {.wrong = topic};
    for (size_t i = 0; i < command_count; i++)
        suggestion_offer(&suggestion, commands[i].name);
    suggestion_offer(&suggestion, JOBS_TOPIC);
    for (size_t i = 0; i < job_section_count; i++)
        suggestion_offer(&suggestion, job_sections[i].name);
    return fail_input(error, "there is no help on \"%.60s\"; %s", topic,
                      suggestion_text(&suggestion));
}

bool command_help(const struct request *request, struct reply *reply, struct error *error)
{
    const char *topic = request->operand_count ? request->operands[0] : NULL;
    const struct command *command = topic ? command_find(topic) : NULL;
    const struct section *section = topic ? section_find(topic) : NULL;
    if (topic && !command && !section && strcmp(topic, JOBS_TOPIC) != 0)
        return refuse_topic(topic, error);
    const int documents =
        request->has[FLAG_MARKDOWN] + request->has[FLAG_MAN] + request->has[FLAG_COMPLETION];
    if (documents && (documents > 1 || topic || request->has[FLAG_JSON]))
        return fail_input(
            error, "--markdown, --man and --completion each print a whole document; give it alone");

    if (request->has[FLAG_JSON])
        reply->document = command   ? describe_command(command)
                          : section ? describe_section(section)
                                    : describe_everything();
    else if (request->has[FLAG_MARKDOWN])
        print_reference_page();
    else if (request->has[FLAG_MAN])
        print_man_page();
    else if (request->has[FLAG_COMPLETION])
        print_bash_completion();
    else if (command)
        print_command_help(command);
    else if (section)
        print_section_help(section);
    else if (topic)
        print_job_guide();
    else
        print_overview();
    return true;
}
