/* A list of strings. */
#pragma once

#include "base/error.h"

/* Zero-initialise to begin. */
struct names {
    char **items;
    size_t count;
};

typedef int name_order(const char *a, const char *b);

/* Adds a copy of the first `length` characters. */
bool names_add(struct names *names, const char *name, size_t length, struct error *error);
void names_sort(struct names *names, name_order *order);
void names_free(struct names *names);
