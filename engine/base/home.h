/* Where tracemill keeps what belongs to no job: $TRACEMILL_HOME, or else the XDG folders. */
#pragma once

#include "base/error.h"

enum home_kind {
    HOME_CACHE,
    HOME_STATE, /* the queue and the history */
};

/* To free(). The folder may not exist yet. */
char *home_folder(enum home_kind kind, struct error *error);
