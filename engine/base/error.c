#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void append_cause(struct error *error, const char *cause)
{
    size_t used = strlen(error->message);
    size_t room = sizeof error->message - used;
    if (room > sizeof ": ")
        snprintf(error->message + used, room, ": %.*s", (int)(room - sizeof ": "), cause);
}

void error_set(struct error *error, enum error_kind kind, const char *setting, const char *format,
               ...)
{
    /* Built aside, because the arguments may point into the error itself. */
    struct error fresh = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    snprintf(fresh.setting, sizeof fresh.setting, "%s", setting ? setting : "");
    *error = fresh;
}

void error_set_errno(struct error *error, enum error_kind kind, const char *format, ...)
{
    const char *cause = strerror(errno);
    *error = (struct error){.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_cause(error, cause);
}

void error_prefix(struct error *error, const char *format, ...)
{
    struct error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_cause(error, inner.message);
}

bool warnings_add(struct warnings *warnings, struct error *error, const char *format, ...)
{
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0)
        return fail_run(error, "out of memory");

    for (size_t i = 0; i < warnings->count; i++) {
        if (strcmp(warnings->messages[i], message) == 0) {
            free(message);
            return true;
        }
    }
    char **grown = reallocate(warnings->messages, warnings->count + 1, sizeof *grown, error);
    if (!grown) {
        free(message);
        return false;
    }
    grown[warnings->count++] = message;
    warnings->messages = grown;
    return true;
}

void warnings_free(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        free(warnings->messages[i]);
    free(warnings->messages);
    *warnings = (struct warnings){0};
}
