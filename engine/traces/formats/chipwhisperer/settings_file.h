/* The INI dialect of ChipWhisperer's .cwp and .cfg files. */
#pragma once

#include "base/error.h"

/* Reads the keys of one section, and cuts the text up as it goes. */
struct section_reader {
    char *rest;
    const char *section; /* "[Trace Config]" */
    bool inside;
    char *key, *value; /* the value is without its quotes */
};

/* False after the last key. */
bool section_next_key(struct section_reader *reader);

/* Whether the text, which need not end in a NUL, begins with that header. */
bool begins_with_section(const char *text, size_t size, const char *section);
