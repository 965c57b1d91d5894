/* Who may ask: only holders of the token, by a name of this server, and from no other site's page.
 */
#pragma once

#include "base/text.h"

struct MHD_Connection;

struct guards {
    struct unique_name token;
    bool is_loopback;
    char machine[256];
    const char *host;
};

/* Makes a new token. `address` is the numeric one that is listened on. */
void guards_init(struct guards *guards, const char *address, const char *host);
/* The HTTP status: 200, or that of the refusal. */
unsigned guards_check(const struct guards *guards, struct MHD_Connection *connection,
                      struct error *error);
