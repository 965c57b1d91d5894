/* Everything that the program prints goes through here, so that no control character from a file,
 * a name or an argument reaches the terminal. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

#define LABEL_COLUMNS 12

/* One line on stdout, or on stderr; the line end is added. */
void say(const char *format, ...) PRINTF_LIKE(1);
void say_aside(const char *format, ...) PRINTF_LIKE(1);
void say_nothing(void); /* an empty line */
/* `label` in a column of its own, then the text. */
void say_row(const char *label, const char *format, ...) PRINTF_LIKE(2);
/* Breaks lines between words. The first starts with `lead`, and the rest are indented to match. */
void say_wrapped(const char *lead, const char *text);
void say_warnings(const json_t *messages);
void say_json(const json_t *document);

/* "2 h 5 min", rounded up */
struct short_text format_duration(double seconds);
