/* Did-you-mean: finds the valid name nearest to a wrong one. */
#pragma once

#include <stddef.h>

/* Set `wrong`, zero the rest, and offer every valid name. */
struct suggestion {
    const char *wrong;
    const char *nearest; /* NULL while none is near */
    size_t distance;
    char all[768];
    char text[896];
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
/* "did you mean model?" if a name is near, or else "choose from a, b, c". */
const char *suggestion_text(struct suggestion *suggestion);
