/* The option table in words, for help and for the API. */
#pragma once

#include <jansson.h>

#include "spec/options.h"

/* All that is said of one key. */
struct key_facts {
    char values[256];
    char help[512];
    const char *fallback;
};

struct key_facts gather_facts(const struct option *option);

/* A new {"name", "help", "labelled", "keys": [{"name", "type", "values", "default", "help"}]}. */
json_t *describe_section(const struct section *section);
/* A new list of them all. */
json_t *describe_sections(void);
