/* Errors and warnings travel upwards as values; only jobs/cli prints them.
 *
 * A function that can fail takes a `struct error *` last and returns false or NULL. A message names
 * the file, the place in it, the cause and then the remedy, without a closing full stop. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum error_kind {
    ERROR_NONE,
    ERROR_FAILED,  /* went wrong while running: exit status 1 */
    ERROR_INPUT,   /* bad usage, job file or input: exit status 2 */
    ERROR_STOPPED, /* by a signal: exit status 128 + n */
};

struct error {
    enum error_kind kind;
    char setting[128]; /* the job key at fault, as "input.samples", so that its line can be named */
    char message[4096];
};

void error_set(struct error *error, enum error_kind kind, const char *setting, const char *format,
               ...) PRINTF_LIKE(4);
/* Appends ": " and the description of errno. */
void error_set_errno(struct error *error, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
/* Puts context, and ": ", before the message. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* For `return fail_...(error, ...)`. Macros, so that static analysis sees the false. */
#define fail_run(error, ...) (error_set(error, ERROR_FAILED, NULL, __VA_ARGS__), false)
#define fail_input(error, ...) (error_set(error, ERROR_INPUT, NULL, __VA_ARGS__), false)
#define fail_setting(error, setting, ...)                                                          \
    (error_set(error, ERROR_INPUT, setting, __VA_ARGS__), false)
#define fail_errno(error, kind, ...) (error_set_errno(error, kind, __VA_ARGS__), false)

/* Zero-initialise to begin. Not for use from several threads. */
struct warnings {
    char **messages;
    size_t count;
};

/* A repeat of an earlier message is dropped. */
bool warnings_add(struct warnings *warnings, struct error *error, const char *format, ...)
    PRINTF_LIKE(3);
void warnings_free(struct warnings *warnings);
