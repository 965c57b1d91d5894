/* What a job writes for its files: one path, a list with commas, or patterns with *, ? and [].
 * Each may end in :MEMBER. A name that exists is always taken as it stands. */
#pragma once

#include "base/error.h"

#define MAX_PARTS 10000000

/* Zero-initialise to begin. */
struct path_list {
    char **paths;
    size_t count;
};

/* Takes over `path`, and fails if that is NULL. */
bool path_list_add(struct path_list *list, char *path, struct error *error);
void path_list_free(struct path_list *list);
/* With commas between, to free(). */
char *path_list_text(const struct path_list *list, struct error *error);

/* The items as they are written, each put under `folder` or, after "~/", the home folder. */
bool path_list_split(struct path_list *items, const char *folder, const char *text,
                     struct error *error);

/* Whether the path, or its part before a colon, exists. */
bool names_something(const char *path);
bool is_pattern(const char *path);
/* Adds what matches, in no order, each with the pattern's :MEMBER. That may be nothing. */
bool path_list_match(struct path_list *matches, const char *pattern, struct error *error);
/* Whether any item exists or is meant as a pattern, so that none can be the name of a dataset. */
bool path_list_names_files(const struct path_list *items);
