#include "cli/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/numbers.h"
#include "spec/suggest.h"

static bool names_flag(const struct flag *flag, const char *argument)
{
    size_t length = strcspn(argument, "=");
    return (length == strlen(flag->name) && strncmp(argument, flag->name, length) == 0) ||
           (flag->short_name && strcmp(argument, flag->short_name) == 0);
}

static bool refuse_unknown_flag(const char *argument, struct error *error)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    struct suggestion suggestion = {.wrong = name};
    for (size_t id = 0; id < FLAG_COUNT; id++)
        suggestion_offer(&suggestion, flags[id].name);
    return fail_input(error, "there is no flag %s; %s", name, suggestion_text(&suggestion));
}

/* Leaves *at on the last argument that it used. */
static bool take_flag(struct request *request, char ***at, struct error *error)
{
    const char *argument = **at;
    size_t id = 0;
    while (id < FLAG_COUNT && !names_flag(&flags[id], argument))
        id++;
    if (id == FLAG_COUNT)
        return refuse_unknown_flag(argument, error);
    const struct flag *flag = &flags[id];
    if (id == FLAG_ONLY && request->has[id]) /* the last would silently drop the others */
        return fail_input(error, "--only is given twice; write it once, as --only cpa,stats");
    request->has[id] = true;

    const char *equals = strchr(argument, '=');
    if (!flag->value && flag->key)
        request->overrides[request->override_count++] =
            (struct override){flag->name, flag->key, "true", NULL};
    if (!flag->value)
        return !equals || fail_input(error, "%s takes no value; remove \"%s\"", flag->name, equals);
    const char *value = equals ? equals + 1 : (*at)[1];
    if (!value || (!equals && strncmp(value, "--", 2) == 0))
        return fail_input(error, "%s needs a value; write %s %s", flag->name, flag->name,
                          flag->value);
    *at += !equals;
    request->values[id] = value;
    if (flag->key || id == FLAG_SET)
        request->overrides[request->override_count++] =
            (struct override){flag->name, flag->key, value, NULL};
    return true;
}

static bool refuse_unknown_command(const char *name, struct error *error)
{
    if (strchr(name, '.') && path_exists(name))
        return fail_input(error,
                          "a command comes first; write `tracemill run %s` for a job, or "
                          "`tracemill info %s` for traces",
                          name, name);
    struct suggestion suggestion = {.wrong = name};
    for (size_t i = 0; i < command_count; i++)
        suggestion_offer(&suggestion, commands[i].name);
    return fail_input(error, "there is no command \"%.60s\"; %s", name,
                      suggestion_text(&suggestion));
}

static bool check_usage(const struct request *request, struct error *error)
{
    const struct command *command = request->command;
    for (enum flag_id id = 0; id < FLAG_COUNT; id++)
        if (request->has[id] && !command_takes(command, id))
            return fail_input(error, "%s does not apply to `%s`; see `tracemill %s --help`",
                              flags[id].name, command->name, command->name);
    if (request->operand_count < command->min_operands)
        return fail_input(error, "`%s` needs %s; write `tracemill %s %s`", command->name,
                          command->min_operands > 1                   ? "two files"
                          : text_starts_with(command->operands, "ID") ? "a job's id"
                                                                      : "a file",
                          command->name, command->operands);
    if (request->operand_count > command->max_operands)
        return fail_input(error, "\"%s\" is one argument too many; see `tracemill %s --help`",
                          request->operands[command->max_operands], command->name);
    return true;
}

/* `run job.ini --help` is `help run`, and `--version` is `version`. */
static bool choose_command(struct request *request, struct error *error)
{
    if (request->has[FLAG_HELP] || request->has[FLAG_VERSION]) {
        request->command = command_find(request->has[FLAG_HELP] ? "help" : "version");
        request->operand_count = request->operand_count > 0;
        return true;
    }
    if (request->operand_count == 0)
        return fail_input(error, "no command was given; start with `tracemill run JOB.ini`, or "
                                 "see `tracemill --help`");
    request->command = command_find(request->operands[0]);
    if (!request->command)
        return refuse_unknown_command(request->operands[0], error);
    memmove(request->operands, request->operands + 1,
            --request->operand_count * sizeof *request->operands);
    return check_usage(request, error);
}

bool request_parse(struct request *request, int count, char **arguments, struct error *error)
{
    *request = (struct request){0};
    for (int i = 1; i < count && strcmp(arguments[i], "--") != 0; i++)
        request->has[FLAG_JSON] |= names_flag(&flags[FLAG_JSON], arguments[i]);
    request->operands = allocate((size_t)count, sizeof *request->operands, error);
    request->overrides = allocate((size_t)count, sizeof *request->overrides, error);
    if (!request->operands || !request->overrides)
        return false;

    bool flags_ended = false;
    for (char **at = arguments + 1; at < arguments + count; at++) {
        if (flags_ended || (*at)[0] != '-' || (*at)[1] == '\0')
            request->operands[request->operand_count++] = *at;
        else if (strcmp(*at, "--") == 0)
            flags_ended = true;
        else if (!take_flag(request, &at, error))
            return false;
    }
    return choose_command(request, error);
}

void request_free(struct request *request)
{
    free(request->operands);
    free(request->overrides);
}

bool request_count(const struct request *request, enum flag_id flag, uint64_t most, uint64_t *count,
                   struct error *error)
{
    const char *value = request->values[flag];
    return !value || (parse_count(value, count) && *count > 0 && *count <= most) ||
           fail_input(error, "%s %.60s: give a number from 1 to %ju", flags[flag].name, value,
                      (uintmax_t)most);
}

bool request_load_jobs(const struct request *request, size_t count, struct job_list *jobs,
                       struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        const struct job_source source = {request->operands[i], NULL, request->overrides,
                                          request->override_count};
        if (!job_list_load(jobs, &source, error))
            return false;
    }
    return true;
}
