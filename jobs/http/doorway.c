#include "http/doorway.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define MAX_SILENT 256 /* a further one takes the place of the oldest */
#define POLL_MILLISECONDS 1000

static bool fail_to_listen(const char *address, uint16_t port, struct error *error)
{
    const bool is_taken = errno == EADDRINUSE;
    error_set_errno(error, ERROR_INPUT, "cannot listen on %s, port %u", address, port);
    text_append(error->message, sizeof error->message, "; %s",
                is_taken ? "choose another with --port, or any with --port 0"
                         : "check --listen and --port");
    return false;
}

bool doorway_open(struct doorway *doorway, const char *address, uint16_t port, struct error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    char digits[8];
    snprintf(digits, sizeof digits, "%u", port);
    *doorway = (struct doorway){.listener = -1};
    if (getaddrinfo(address, digits, &hints, &found) != 0)
        return fail_input(error,
                          "--listen %.60s: give an address of this machine, as 127.0.0.1, or "
                          "0.0.0.0 for all",
                          address);
    const int on = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool ok =
        (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
         bind(listener, found->ai_addr, found->ai_addrlen) == 0 &&
         listen(listener, MAX_CONNECTIONS) == 0 &&
         getsockname(listener, (struct sockaddr *)&bound, &size) == 0 &&
         getnameinfo((struct sockaddr *)&bound, size, doorway->address, sizeof doorway->address,
                     digits, sizeof digits, NI_NUMERICHOST | NI_NUMERICSERV) == 0) ||
        fail_to_listen(address, port, error);
    freeaddrinfo(found);
    doorway->listener = listener;
    doorway->port = (uint16_t)strtoul(digits, NULL, 10);
    return ok;
}

/* Closing with bytes unread would reset the connection, and take the answer along. */
static void turn_away(int client, const char *status, const char *reason)
{
    char body[256] = "";
    char unread[4096];
    text_append(body, sizeof body, "{\"status\":\"refused\",\"error\":\"%s\"}", reason);
    for (int i = 0; i < 16 && recv(client, unread, sizeof unread, 0) > 0; i++)
        continue;
    dprintf(client,
            "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n"
            "Connection: close\r\n\r\n%s",
            status, strlen(body), body);
    close(client);
}

/* A method and a space, or as much of that as has come. */
static bool may_be_http(const char *start)
{
    const char *method = start + strspn(start, "\r\n");
    const size_t length = strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return method[length] == '\0' || (length > 0 && method[length] == ' ');
}

static void admit(struct doorway *doorway, int client)
{
    char start[32] = "";
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (recv(client, start, sizeof start - 1, MSG_PEEK) <= 0 ||
        getpeername(client, (struct sockaddr *)&peer, &size) != 0) {
        close(client);
    } else if (!*start || !may_be_http(start)) {
        turn_away(client, "400 Bad Request", "this is no HTTP request; use http://, not https://");
    } else if (doorway->connections >= MAX_CONNECTIONS) {
        turn_away(client, "429 Too Many Requests", "too many connections are open; close some");
    } else {
        doorway->connections++;
        if (MHD_add_connection(doorway->daemon, client, (struct sockaddr *)&peer, size) != MHD_YES)
            doorway->connections--;
    }
}

static void *keep_door(void *context)
{
    struct doorway *doorway = context;
    struct pollfd sockets[1 + MAX_SILENT] = {{doorway->listener, POLLIN, 0}};
    double arrived[1 + MAX_SILENT] = {0};
    size_t count = 1;
    while (!doorway->is_closing) {
        if (poll(sockets, count, POLL_MILLISECONDS) < 0)
            continue;
        const double now = clock_seconds();
        const int fresh = accept4(doorway->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fresh < 0 && (errno == EMFILE || errno == ENFILE))
            poll(NULL, 0, POLL_MILLISECONDS);
        const bool needs_room = fresh >= 0 && count > MAX_SILENT;
        size_t kept = 1;
        for (size_t i = 1; i < count; i++) {
            if (sockets[i].revents) {
                admit(doorway, sockets[i].fd);
            } else if (now - arrived[i] > SILENCE_SECONDS || (needs_room && i == 1)) {
                close(sockets[i].fd);
            } else {
                sockets[kept] = sockets[i];
                arrived[kept++] = arrived[i];
            }
        }
        count = kept;
        if (fresh >= 0) {
            sockets[count] = (struct pollfd){fresh, POLLIN, 0};
            arrived[count++] = now;
        }
    }
    for (size_t i = 1; i < count; i++)
        close(sockets[i].fd);
    return NULL;
}

bool doorway_start(struct doorway *doorway, struct MHD_Daemon *daemon, struct error *error)
{
    doorway->daemon = daemon;
    doorway->has_thread = pthread_create(&doorway->thread, NULL, keep_door, doorway) == 0;
    return doorway->has_thread ||
           fail_run(error, "cannot start a thread; raise the limit on processes");
}

void doorway_close(struct doorway *doorway)
{
    doorway->is_closing = true;
    if (doorway->has_thread) {
        shutdown(doorway->listener, SHUT_RDWR); /* which wakes it */
        pthread_join(doorway->thread, NULL);
    }
    if (doorway->listener >= 0)
        close(doorway->listener);
}
