#include "http/routes.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "embedded.h"
#include "http/event_stream.h"
#include "http/server.h"
#include "service/arguments.h"

#define TOKEN_MARK "{{token}}"

/* The page names its other files with the token, which they need like any request. */
static char *fill_in_token(const char *text, const char *token)
{
    char *filled = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&filled, &size);
    if (!out)
        return NULL;
    for (const char *mark; (mark = strstr(text, TOKEN_MARK)); text = mark + strlen(TOKEN_MARK))
        fprintf(out, "%.*s%s", (int)(mark - text), text, token);
    fputs(text, out);
    fclose(out);
    return filled;
}

static enum MHD_Result reply_with_file(const struct http_request *request, const char *name)
{
    const char *type = text_ends_with(name, ".html")  ? "text/html; charset=utf-8"
                       : text_ends_with(name, ".css") ? "text/css; charset=utf-8"
                       : text_ends_with(name, ".js")  ? "text/javascript; charset=utf-8"
                                                      : "application/json";
    char *text = fill_in_token(embedded_text(name), request->server->guards.token.text);
    return reply(request, MHD_HTTP_OK, response_of_text(text), type, PAGE_POLICY);
}

/* A template has at most one {name}. Gives the part of the path that stands for it. */
static bool matches(const char *template, const char *path, struct range *variable)
{
    const char *open = strchr(template, '{');
    *variable = (struct range){0};
    if (!open)
        return strcmp(template, path) == 0;
    variable->begin = (uint64_t)(open - template);
    if (strncmp(template, path, variable->begin) != 0)
        return false;
    variable->end = variable->begin + strcspn(path + variable->begin, "/");
    return !range_is_empty(*variable) && strcmp(strchr(open, '}') + 1, path + variable->end) == 0;
}

struct gathering {
    json_t *arguments;
    const json_t *schema;
    struct error *error;
    bool ok;
};

static enum MHD_Result gather_query(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind;
    struct gathering *gathering = context;
    gathering->ok = strcmp(name, "token") == 0 ||
                    arguments_add_text(gathering->arguments, gathering->schema, name,
                                       value ? value : "", gathering->error);
    return gathering->ok ? MHD_YES : MHD_NO;
}

static json_t *parse_body(const struct http_request *request, struct error *error)
{
    json_error_t fault;
    if (!request->body_bytes)
        return json_object();
    json_t *body = json_loadb(request->body, request->body_bytes, JSON_REJECT_DUPLICATES, &fault);
    if (json_is_object(body))
        return body;
    error_set(error, ERROR_INPUT, NULL, "the body must be a JSON object: %s",
              body ? "this is a list" : fault.text);
    json_decref(body);
    return NULL;
}

/* From the body, the query and the path. */
static json_t *gather_arguments(const struct http_request *request,
                                const struct operation *operation, const char *path,
                                struct error *error)
{
    struct gathering gathering = {parse_body(request, error),
                                  json_object_get(operation->facts, "schema"), error, true};
    if (!gathering.arguments)
        return NULL;
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, gather_query, &gathering);
    const char *template = text_of(operation->facts, "path");
    struct range variable;
    if (gathering.ok && matches(template, path, &variable) && !range_is_empty(variable)) {
        const char *braced = template + variable.begin + 1;
        char name[32];
        char value[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(braced, "}"), braced);
        snprintf(value, sizeof value, "%.*s", (int)range_length(variable), path + variable.begin);
        gathering.ok =
            arguments_add_text(gathering.arguments, gathering.schema, name, value, error);
    }
    if (gathering.ok)
        return gathering.arguments;
    json_decref(gathering.arguments);
    return NULL;
}

static enum MHD_Result perform(struct http_request *request, const struct operation *operation,
                               const char *path)
{
    struct error error = {0};
    struct call call = {.service = request->server->service};
    const char *name = text_of(operation->facts, "name");
    json_t *arguments = gather_arguments(request, operation, path, &error);
    const bool ok = arguments && call_perform(&call, operation, arguments, &error);
    if (ok && strcmp(name, "count_viewers") == 0)
        call.document = feed_describe(request->server->feed);
    const enum MHD_Result result =
        !ok                                  ? reply_with_error(request, &call, &error)
        : strcmp(name, "stream_events") == 0 ? reply_with_events(request, &call)
        : strcmp(name, "read_openapi") == 0  ? reply_with_file(request, "openapi.json")
                                             : reply_with_answer(request, &call);
    call_free(&call);
    json_decref(arguments);
    return result;
}

static bool is_method(const char *given, const char *wanted)
{
    return strcmp(given, wanted) == 0 || (strcmp(given, "HEAD") == 0 && strcmp(wanted, "GET") == 0);
}

enum MHD_Result route(struct http_request *request, const char *method, const char *path)
{
    const char *file = strcmp(path, "/") == 0 ? "index.html" : path + (*path == '/');
    if (embedded_text(file) && is_method(method, "GET"))
        return reply_with_file(request, file);
    const char *allowed = embedded_text(file) ? "GET" : NULL;
    const struct service *service = request->server->service;
    for (size_t i = 0; i < service->operation_count; i++) {
        const json_t *facts = service->operations[i].facts;
        struct range variable;
        if (!matches(text_of(facts, "path"), path, &variable))
            continue;
        allowed = strcmp(text_of(facts, "method"), "post") == 0 ? "POST" : "GET";
        if (is_method(method, allowed))
            return perform(request, &service->operations[i], path);
    }
    request->allowed_method = allowed;
    return allowed
               ? reply_refusal(request, MHD_HTTP_METHOD_NOT_ALLOWED,
                               "%.100s does not take %.20s; use %s", path, method, allowed)
               : reply_refusal(request, MHD_HTTP_NOT_FOUND,
                               "there is nothing at %.100s; /api/openapi.json lists what there is",
                               path);
}
