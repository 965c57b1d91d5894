/* `serve` and `mcp`. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "http/server.h"
#include "mcp/session.h"
#include "run/run.h"
#include "spec/numbers.h"

static bool configure(struct server_config *config, const struct request *request,
                      struct error *error)
{
    const char *given_port = request->values[FLAG_PORT];
    const char *address = request->values[FLAG_LISTEN];
    const char *host = request->values[FLAG_HOST];
    uint64_t port = DEFAULT_PORT;
    if (given_port && !(parse_count(given_port, &port) && port <= UINT16_MAX))
        return fail_input(error, "--port %.60s: give a number up to 65535, or 0 for any",
                          given_port);
    if (host && (!*host || strlen(host) > 253 || strpbrk(host, ":/, ")))
        return fail_input(error, "--host %.60s: give one name, without a scheme or a port", host);
    *config = (struct server_config){address ? address : "127.0.0.1", (uint16_t)port, host};
    return true;
}

static void announce(const struct server *server, bool as_json)
{
    if (!server->guards.is_loopback)
        say_aside("warning: the token and the traces cross the network unencrypted; `ssh -L` to a "
                  "server on loopback avoids that");
    if (as_json) {
        json_t *document = json_pack("{si ss so si ss}", "schema", RESULT_SCHEMA, "status",
                                     "serving", "url", json_text(server->url), "port",
                                     server->doorway.port, "token", server->guards.token.text);
        say_json(document);
        json_decref(document);
    } else {
        for (size_t i = 0; i < server->service->folders.count; i++)
            say_row(i ? "" : "Serving", "%s", server->service->folders.items[i]);
        say_row("Page", "%s", server->url);
        say_row("Token", "%s", server->guards.token.text);
    }
    fflush(stdout);
}

bool command_serve(const struct request *request, struct reply *reply, struct error *error)
{
    struct server_config config;
    struct monitor *monitor = watch_signals();
    struct service *service = configure(&config, request, error)
                                  ? service_open(request->operands, request->operand_count, error)
                                  : NULL;
    if (!service)
        return false;
    struct server server;
    const bool ok = server_start(&server, service, &config, error);
    if (ok) {
        announce(&server, request->has[FLAG_JSON]);
        server_run(&server, monitor);
        reply->status = 128 + stop_signal();
    }
    server_stop(&server);
    service_close(service);
    return ok;
}

bool command_mcp(const struct request *request, struct reply *reply, struct error *error)
{
    (void)reply;
    /* Whatever a device's driver prints must not get among the messages. */
    const int descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    FILE *out = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (!out)
        return fail_errno(error, ERROR_FAILED, "cannot write to standard output");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    struct service *service = service_open(request->operands, request->operand_count, error);
    if (service && isatty(STDIN_FILENO))
        say_aside("This is for an MCP client to start. It now waits for messages; Ctrl-D ends it.");
    const bool ok = service && mcp_serve(service, stdin, out, error);
    service_close(service);
    fclose(out);
    return ok;
}
