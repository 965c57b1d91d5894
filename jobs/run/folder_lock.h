/* Keeps two jobs from using one output folder at once. The system lets go if the process dies. */
#pragma once

#include "base/error.h"

#define LOCK_NAME ".tracemill-lock"

/* Zero-initialise to begin. */
struct folder_lock {
    char *path; /* NULL unless it is held */
    int descriptor;
};

/* Fails as folder_lock_take would, but creates and takes nothing. */
bool folder_lock_probe(const char *folder, struct error *error);
bool folder_lock_take(struct folder_lock *lock, const char *folder, struct error *error);
void folder_lock_release(struct folder_lock *lock);
