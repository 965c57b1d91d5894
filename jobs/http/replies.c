#include "http/replies.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define JSON_TYPE "application/json"

const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static struct MHD_Response *response_of_bytes(char *bytes, size_t size)
{
    struct MHD_Response *response =
        bytes ? MHD_create_response_from_buffer(size, bytes, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response)
        free(bytes);
    return response;
}

struct MHD_Response *response_of_text(char *text)
{
    return response_of_bytes(text, text ? strlen(text) : 0);
}

enum MHD_Result reply(const struct http_request *request, unsigned status,
                      struct MHD_Response *response, const char *media_type, const char *policy)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", media_type);
    MHD_add_response_header(response, "Content-Security-Policy", policy);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Referrer-Policy", "same-origin"); /* URLs hold the token */
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    const enum MHD_Result queued = MHD_queue_response(request->connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

enum MHD_Result reply_with_answer(const struct http_request *request, struct call *call)
{
    if (!call->body) {
        char *text = call->text ? strdup(json_string_value(call->text))
                                : json_dumps(call->document, JSON_COMPACT);
        return reply(request, MHD_HTTP_OK, response_of_text(text), JSON_TYPE, INERT_POLICY);
    }
    struct MHD_Response *response = response_of_bytes(call->body, call->body_bytes);
    call->body = NULL;
    char *description = json_dumps(call->document, JSON_COMPACT | JSON_ENSURE_ASCII);
    if (response && description)
        MHD_add_response_header(response, "Tracemill-Info", description);
    free(description);
    return reply(request, MHD_HTTP_OK, response, call->media_type, INERT_POLICY);
}

enum MHD_Result reply_with_error(const struct http_request *request, const struct call *call,
                                 const struct error *error)
{
    const unsigned status = call->refusal == REFUSAL_OUTSIDE   ? MHD_HTTP_FORBIDDEN
                            : call->refusal == REFUSAL_MISSING ? MHD_HTTP_NOT_FOUND
                            : error->kind == ERROR_INPUT       ? MHD_HTTP_BAD_REQUEST
                                                               : MHD_HTTP_INTERNAL_SERVER_ERROR;
    return reply_refusal(request, status, "%s", error->message);
}

enum MHD_Result reply_refusal(const struct http_request *request, unsigned status,
                              const char *format, ...)
{
    char message[sizeof((struct error *)NULL)->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    json_t *document = json_pack("{ss so}", "status", status < 500 ? "refused" : "failed", "error",
                                 json_text(message));
    struct MHD_Response *response = response_of_text(json_dumps(document, JSON_COMPACT));
    json_decref(document);
    if (response && request->allowed_method)
        MHD_add_response_header(response, "Allow", request->allowed_method);
    return reply(request, status, response, JSON_TYPE, INERT_POLICY);
}
