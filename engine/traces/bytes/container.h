/* The files of a project, in a folder or in a ZIP archive. Names are relative to it, and may come
 * from a stranger's file: none leads outside the folder, by ".." or by a symbolic link. */
#pragma once

#include "base/names.h"
#include "traces/bytes/source.h"

struct container;

/* `folder` may be "" for the working folder. */
struct container *container_open_folder(const char *folder, bool allow_external,
                                        struct error *error);
/* The folder in which a file lies. */
struct container *container_open_beside(const char *path, bool allow_external, struct error *error);
/* If all that it holds is in one folder, the names start inside that. */
struct container *container_open_zip(const char *path, struct error *error);
/* Gives one more reference, which needs its own container_close. */
struct container *container_share(struct container *container);
void container_close(struct container *container);

/* These are thread-safe. What they return outlives the container. */
bool container_has(const struct container *container, const char *name);
struct source *container_open_file(const struct container *container, const char *name,
                                   struct error *error);
char *container_read_text(const struct container *container, const char *name, struct error *error);

/* The files and folders directly in `folder`, which is "" or ends in a slash, whose names begin
 * with `start`, in order. Free the names also on failure. */
bool container_list(const struct container *container, const char *folder, const char *start,
                    struct names *names, struct error *error);
