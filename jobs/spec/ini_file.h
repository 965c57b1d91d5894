/* The syntax of job files: sections, keys, values, quotes and comments. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct ini_entry {
    const char *section; /* "" before the first header */
    const char *key;     /* NULL for the header itself */
    const char *value;   /* without its quotes */
    unsigned line;
};

typedef bool ini_visitor(void *context, const struct ini_entry *entry, struct error *error);

/* Visits every header and key in order. Any error is put behind "PATH:LINE: ". */
bool ini_file_read(const char *path, const char *given_text, ini_visitor *visit, void *context,
                   struct error *error);

/* Writes `key = value`, in quotes if the value would not read back the same without. */
void ini_write_key(FILE *file, const char *key, const char *value);

/* Cuts blanks from both ends, the invisible ones that come with pasted text included. */
char *ini_trim(char *text);
/* Turns each of those blanks into a space, in place. */
void ini_plain_blanks(char *text);
