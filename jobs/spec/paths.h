/* Paths to things that may not exist yet. All results are memory to free(). */
#pragma once

#include "traces/parts/path_list.h"

/* A path as a user writes it: relative to `folder`, or to the home folder after "~/". */
char *path_resolve(const char *folder, const char *path, struct error *error);

/* From the root, with no "." or "..". Links are followed in all but the last part. */
char *path_absolute(const char *path, struct error *error);

/* Whether both name one file now, or will once it exists. */
bool is_same_place(const char *a, const char *b);

/* Whether any part of `source`, which starts at `folder`, is `file` or FILE:DATASET in it. */
bool source_reads_file(const char *folder, const char *source, const char *file);
/* Whether a source that reads from `file` may read from others too. */
bool source_is_several(const char *source, const char *file);
/* The text of the list with absolute paths. Cuts the members off the items. */
char *list_absolute(struct path_list *items, struct error *error);
/* `source` made absolute if it names files. NULL if it does not, or memory ran out. */
char *source_absolute(const char *folder, const char *source);

/* The part after the last slash. */
const char *path_name(const char *path);
