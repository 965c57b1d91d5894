/* Keeps a server's reading inside the folders that it was given, wherever links lead. Until a fence
 * is put up, everything is inside. */
#pragma once

#include "base/names.h"

/* For the whole process, before it has threads. The folders are real paths, and are borrowed. NULL
 * takes the fence down. */
void fence_put_up(const struct names *folders);

/* Whether the path is inside, or would be once it is made. */
bool fence_holds(const char *path);
bool fence_check(const char *path, struct error *error);
