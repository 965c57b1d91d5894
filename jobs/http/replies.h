/* A request, and the ways to answer it. */
#pragma once

#include <microhttpd.h>

#include "service/operations.h"

struct http_request {
    struct server *server;
    struct MHD_Connection *connection;
    bool has_nul, is_admitted;
    char *body;
    size_t body_bytes;
    const char *allowed_method; /* if it came with another */
};

/* The page runs only its own scripts. */
#define PAGE_POLICY                                                                                \
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "                     \
    "frame-ancestors 'none'"
/* All else runs none and loads nothing, since anyone who can write to a folder can plant a report.
 */
#define INERT_POLICY                                                                               \
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors "      \
    "'self'"

/* NULL if there is none. */
const char *header_of(struct MHD_Connection *connection, const char *name);

/* Takes over the text, and passes a NULL on. */
struct MHD_Response *response_of_text(char *text);
/* Adds the headers that all have. Takes over the response; without one, the connection is closed.
 */
enum MHD_Result reply(const struct http_request *request, unsigned status,
                      struct MHD_Response *response, const char *media_type, const char *policy);
/* Takes the call's body. */
enum MHD_Result reply_with_answer(const struct http_request *request, struct call *call);
enum MHD_Result reply_with_error(const struct http_request *request, const struct call *call,
                                 const struct error *error);
enum MHD_Result reply_refusal(const struct http_request *request, unsigned status,
                              const char *format, ...) PRINTF_LIKE(3);
