/* `history`. */
#include <string.h>

#include "cli/request.h"
#include "cli/run_tables.h"
#include "cli/terminal.h"
#include "run/history.h"
#include "run/run.h"

#define SHOWN_BY_DEFAULT 20

static bool check_word(const struct request *request, enum flag_id flag, const char *const *words,
                       struct error *error)
{
    char list[128] = "";
    const char *value = request->values[flag];
    for (; value && *words; words++) {
        if (strcmp(*words, value) == 0)
            return true;
        text_append(list, sizeof list, "%s%s", *list ? ", " : "", *words);
    }
    return !value || fail_input(error, "%s %.60s: choose from %s", flags[flag].name, value, list);
}

/* Times are compared as text, so any start of one will do. */
static bool check_time(const char *text, struct error *error)
{
    static const char form[] = "0000-00-00T00:00:00Z";
    size_t length = 0;
    while (text && text[length] &&
           (form[length] == '0' ? text[length] >= '0' && text[length] <= '9'
                                : text[length] == form[length]))
        length++;
    return !text || (length >= 4 && !text[length]) ||
           fail_input(error,
                      "--since %.60s: write a time in UTC, as 2026-01-31 or 2026-01-31T18:00",
                      text);
}

bool command_history(const struct request *request, struct reply *reply, struct error *error)
{
    static const char *const statuses[] = {"done", "failed", "stopped", "refused", NULL};
    uint64_t last = request->has[FLAG_ALL] ? 0 : SHOWN_BY_DEFAULT;
    if (!request_count(request, FLAG_LAST, UINT32_MAX, &last, error) ||
        !check_word(request, FLAG_STATUS, statuses, error) ||
        !check_word(request, FLAG_BACKEND, backend_names + BACKEND_OPENCL, error) ||
        !check_time(request->values[FLAG_SINCE], error))
        return false;
    const struct history_filter filter = {request->values[FLAG_NAME],
                                          request->values[FLAG_STATUS],
                                          request->values[FLAG_BACKEND],
                                          request->values[FLAG_SINCE],
                                          last,
                                          NULL};
    struct warnings warnings = {0};
    json_t *runs = history_read(&filter, &warnings, error);
    if (runs)
        reply->document = json_pack("{si so so}", "schema", RESULT_SCHEMA, "runs", runs, "warnings",
                                    json_warnings(&warnings));
    warnings_free(&warnings);
    say_warnings(json_object_get(reply->document, "warnings"));
    if (runs && !request->has[FLAG_JSON] && json_array_size(runs))
        print_history(runs);
    else if (runs && !request->has[FLAG_JSON])
        say("No such run is on record.");
    return runs != NULL;
}
