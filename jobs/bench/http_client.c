#include "bench/http_client.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define LENGTH_HEADER "Content-Length:"

struct served serve_data(struct bench *bench)
{
    struct served server = {.process = process_start_talking(bench, WORDS("serve", "--port", "0"))};
    const char *url = process_read_until(bench, &server.process, "?token=");
    server.port = (unsigned)strtoul(strrchr(url, ':') + 1, NULL, 10);
    text_append(server.token, sizeof server.token, "%s", strchr(url, '=') + 1);
    return server;
}

struct client client_connect(struct bench *bench, const struct served *server)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)server->port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    FILE *answers = connect(descriptor, (const struct sockaddr *)&address, sizeof address) == 0
                        ? fdopen(descriptor, "r")
                        : NULL;
    if (!answers)
        bench_fail(bench, "cannot connect to the server");
    return (struct client){bench, server, answers};
}

/* Returns the length of the body. */
static size_t ask(const struct client *client, const char *target, const char *version)
{
    char line[1024];
    size_t length = 0;
    dprintf(fileno(client->answers),
            "GET /api/%s HTTP/%s\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", target,
            version, client->server->token);
    if (!fgets(line, sizeof line, client->answers) || !strstr(line, " 200 "))
        bench_fail(client->bench, "the server refused %s", target);
    while (fgets(line, sizeof line, client->answers) && *line != '\r') {
        if (text_starts_with(line, LENGTH_HEADER))
            length = strtoull(line + strlen(LENGTH_HEADER), NULL, 10);
    }
    return length;
}

void client_get(const struct client *client, const char *format, ...)
{
    char target[256];
    char body[64 * KIB];
    va_list values;
    va_start(values, format);
    vsnprintf(target, sizeof target, format, values);
    va_end(values);
    for (size_t left = ask(client, target, "1.1"); left > 0;) {
        const size_t count = fread(body, 1, min_u64(left, sizeof body), client->answers);
        if (!count)
            bench_fail(client->bench, "the answer to %s was cut short", target);
        left -= count;
    }
}

/* HTTP/1.0 has no chunks. */
void client_stream(const struct client *client, const char *target)
{
    ask(client, target, "1.0");
}
