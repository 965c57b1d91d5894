#include "cli/shell_help.h"

#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/reference.h"
#include "cli/terminal.h"
#include "spec/job.h"

static void put_roff(const char *lead, const char *text, const char *end)
{
    printf("%s\\&", lead); /* so that no line starts a request */
    for (; *text; text++) {
        if (strchr("\\-`'^~", *text))
            printf("\\N'%d'", *text);
        else
            putchar(*text);
    }
    printf("%s", end);
}

static void print_man_command(const struct command *command)
{
    put_roff(".SS tracemill ", command->name, " ");
    put_roff("", command->operands, "\n");
    put_roff("", command->summary, ".\n");
    put_roff("", command->details, "\n");
    for (enum flag_id id = 0; id < FLAG_COUNT; id++) {
        if (!command_takes(command, id) || id == FLAG_JSON)
            continue;
        put_roff(".TP\n\\fB", flags[id].name, "\\fR ");
        put_roff("\\fI", flags[id].value ? flags[id].value : "", "\\fR\n");
        put_roff("", flags[id].help, "\n");
    }
}

static void print_man_section(const struct section *section)
{
    json_t *description = describe_section(section);
    const json_t *keys = json_object_get(description, "keys");
    put_roff(".SS [", section->name, "]\n");
    put_roff("", section->help, "\n");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *key = json_array_get(keys, i);
        const struct option *option = &section->options[i];
        put_roff(".TP\n\\fB", text_of(key, "name"), "\\fR\n");
        put_roff("", text_of(key, "help"), "\n");
        put_roff("Value: ", text_of(key, "values"), ".\n");
        put_roff("Default: ", option->fallback ? option->fallback : option->unset, ".\n");
    }
    json_decref(description);
}

void print_man_page(void)
{
    puts(
        ".TH TRACEMILL 1 \"\" \"tracemill " TRACEMILL_VERSION "\"\n.nh\n.ad l\n"
        ".SH NAME\ntracemill \\- analyse power traces, to learn whether a device leaks its key\n"
        ".SH SYNOPSIS\n.B tracemill\n.I command\n.RI [ arguments \"] [\" flags ]\n"
        ".SH DESCRIPTION\nA job is an INI file that captures traces, analyses them, or both. Its "
        "results go into a folder as JSON, NumPy arrays and an HTML report. Messages go to stderr, "
        "and nothing prompts. With \\fB\\-\\-json\\fR, a command prints one JSON document.\n"
        ".SH COMMANDS");
    for (size_t i = 0; i < command_count; i++)
        print_man_command(&commands[i]);
    puts(".SH JOB FILES\n.B tracemill help jobs\nsays how these are written.");
    for (size_t i = 0; i < job_section_count; i++)
        print_man_section(&job_sections[i]);
    puts(".SH EXIT STATUS\n.TP\n0\nDone.\n.TP\n1\nFailed while running.\n"
         ".TP\n2\nBad usage, job file or input.\n.TP\n3\nAn expectation was not met.\n"
         ".TP\n128+n\nStopped by signal n.\n"
         ".SH ENVIRONMENT\n.TP\n.B TRACEMILL_HOME\nThe folder for the queue, the history and the "
         "caches, in place of the XDG folders.\n"
         ".SH FILES\nUnder the installation's prefix:\n.TP\n.I share/tracemill/configs\nExample "
         "jobs.\n"
         ".TP\n.I share/doc/tracemill\nThe manual.");
}

static void print_command_names(void)
{
    for (size_t i = 0; i < command_count; i++)
        printf(" %s", commands[i].name);
}

static void print_value_words(void)
{
    printf("    --backend) words='");
    for (const char *const *name = backend_names; *name; name++)
        printf(" %s", *name);
    printf("' ;;\n    --set)\n        compopt -o nospace 2>/dev/null\n        words='");
    for (size_t i = 0; i < job_section_count; i++) {
        for (size_t row = 0; row < job_sections[i].option_count; row++) {
            if (job_sections[i].options[row].suffix == SUFFIX_NONE)
                printf(" %s.%s=", job_sections[i].name, job_sections[i].options[row].name);
        }
    }
    printf("' ;;\n    bench) words='list compare publish' ;;\n    help) words='jobs");
    print_command_names();
    for (size_t i = 0; i < job_section_count; i++)
        printf(" %s", job_sections[i].name);
    printf("' ;;\n");
}

/* Where it has no word to offer, the shell completes file names. */
void print_bash_completion(void)
{
    printf("_tracemill() {\n    local word=${COMP_WORDS[COMP_CWORD]} words=''\n"
           "    case ${COMP_WORDS[COMP_CWORD - 1]} in\n");
    print_value_words();
    printf("    esac\n    if ((COMP_CWORD == 1)); then\n        words='--help --version");
    print_command_names();
    printf("'\n    elif [[ $word == -* ]]; then\n        case ${COMP_WORDS[1]} in\n");
    for (size_t i = 0; i < command_count; i++) {
        printf("        %s) words='--help", commands[i].name);
        for (enum flag_id id = 0; id < FLAG_COUNT; id++) {
            if (command_takes(&commands[i], id))
                printf(" %s", flags[id].name);
        }
        printf("' ;;\n");
    }
    printf("        esac\n    fi\n    # shellcheck disable=SC2207\n"
           "    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
           "complete -o default -F _tracemill tracemill\n");
}
