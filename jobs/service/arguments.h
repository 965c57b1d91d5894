/* An operation's arguments, held against the part of JSON Schema that openapi.json uses for them.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/range.h"

/* A new object with the defaults filled in. `given` may be NULL, and a null is as if left out. */
json_t *arguments_check(const json_t *schema, json_t *given, struct error *error);
/* Adds one from a URL, where all is text and a list's name is repeated. */
bool arguments_add_text(json_t *arguments, const json_t *schema, const char *name, const char *text,
                        struct error *error);

/* An argument "a:b", fitted to what there is; all of that if it is left out. */
bool argument_range(const json_t *arguments, const char *name, struct range available,
                    struct range *range, struct error *error);
