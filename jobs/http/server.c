#include "http/server.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "http/feed.h"
#include "http/routes.h"
#include "spec/numbers.h"

#define MAX_BODY_BYTES MIB /* as for a job's file */
#define MAX_HEADER_BYTES (32 * KIB)
#define FEED_MILLISECONDS 200

static void *begin_request(void *context, const char *target, struct MHD_Connection *connection)
{
    struct error ignored;
    struct http_request *request = allocate(1, sizeof *request, &ignored);
    if (request)
        *request = (struct http_request){
            .server = context, .connection = connection, .has_nul = strstr(target, "%00")};
    return request;
}

static void end_request(void *context, struct MHD_Connection *connection, void **own,
                        enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    struct http_request *request = *own;
    if (request)
        free(request->body);
    free(request);
    *own = NULL;
}

static enum MHD_Result refuse_large_body(const struct http_request *request)
{
    return reply_refusal(request, 413, "the request is over %s; send a smaller one",
                         format_size(MAX_BODY_BYTES).text);
}

/* Before any of the body is read. */
static enum MHD_Result admit(struct http_request *request)
{
    struct error error;
    const unsigned status = guards_check(&request->server->guards, request->connection, &error);
    if (status != MHD_HTTP_OK)
        return reply_refusal(request, status, "%s", error.message);
    if (request->has_nul)
        return reply_refusal(request, MHD_HTTP_BAD_REQUEST, "the URL holds %%00; remove that");
    if (header_of(request->connection, "Transfer-Encoding"))
        return reply_refusal(request, MHD_HTTP_LENGTH_REQUIRED,
                             "a body in chunks is not taken; send it with a Content-Length");
    const char *length = header_of(request->connection, "Content-Length");
    uint64_t bytes = 0;
    if (length && parse_count(length, &bytes) && bytes > MAX_BODY_BYTES)
        return refuse_large_body(request);
    request->is_admitted = true;
    return MHD_YES;
}

static enum MHD_Result take_body(struct http_request *request, const char *data, size_t *size)
{
    struct error ignored;
    char *body = request->body_bytes + *size <= MAX_BODY_BYTES
                     ? reallocate(request->body, request->body_bytes + *size, 1, &ignored)
                     : NULL;
    if (!body)
        return MHD_NO;
    memcpy(body + request->body_bytes, data, *size);
    request->body = body;
    request->body_bytes += *size;
    *size = 0;
    return MHD_YES;
}

/* Called when the headers are there, with each piece of the body, and at its end. */
static enum MHD_Result go_on(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *data,
                             size_t *size, void **own)
{
    (void)context, (void)connection, (void)version;
    struct http_request *request = *own;
    if (!request)
        return MHD_NO;
    if (!request->is_admitted)
        return admit(request);
    return *size ? take_body(request, data, size) : route(request, method, path);
}

static void count_connection(void *context, struct MHD_Connection *connection, void **own,
                             enum MHD_ConnectionNotificationCode event)
{
    (void)connection, (void)own;
    struct doorway *doorway = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED)
        doorway->connections--;
}

static void compose_url(struct server *server)
{
    const struct guards *guards = &server->guards;
    const char *name = server->doorway.address;
    if (strcmp(name, "0.0.0.0") == 0 || strcmp(name, "::") == 0)
        name = guards->host ? guards->host : guards->machine;
    const bool needs_brackets = strchr(name, ':');
    text_append(server->url, sizeof server->url, "http://%s%s%s:%u/?token=%s",
                needs_brackets ? "[" : "", name, needs_brackets ? "]" : "", server->doorway.port,
                guards->token.text);
}

bool server_start(struct server *server, struct service *service,
                  const struct server_config *config, struct error *error)
{
    *server = (struct server){.service = service};
    if (doorway_open(&server->doorway, config->address, config->port, error))
        server->feed = feed_create(service, error);
    if (!server->feed)
        return false;
    guards_init(&server->guards, server->doorway.address, config->host);
    compose_url(server);
    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL |
            MHD_USE_ITC | MHD_USE_NO_LISTEN_SOCKET,
        0, NULL, NULL, go_on, NULL,
        MHD_OPTION_URI_LOG_CALLBACK, begin_request, server,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, count_connection, &server->doorway,
        MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CONNECTIONS, /* the doorway's comes first */
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SILENCE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADER_BYTES,
        MHD_OPTION_END);
    /* clang-format on */
    return server->daemon ? doorway_start(&server->doorway, server->daemon, error)
                          : fail_run(error, "libmicrohttpd cannot start; raise the limits on "
                                            "processes and open files");
}

void server_run(struct server *server, struct monitor *monitor)
{
    while (!monitor->stop_signal) {
        feed_refresh(server->feed);
        poll(NULL, 0, FEED_MILLISECONDS);
    }
}

void server_stop(struct server *server)
{
    server->service->is_stopping = true;
    doorway_close(&server->doorway);
    if (server->daemon) {
        feed_wake(server->feed);
        MHD_stop_daemon(server->daemon);
    }
    feed_destroy(server->feed);
}
