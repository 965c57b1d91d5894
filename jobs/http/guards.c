#include "http/guards.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "http/replies.h"

#define BEARER "Bearer "

static bool is_loopback_address(const char *address)
{
    return text_starts_with(address, "127.") || strcmp(address, "::1") == 0;
}

void guards_init(struct guards *guards, const char *address, const char *host)
{
    *guards = (struct guards){
        .token = make_unique_name(), .is_loopback = is_loopback_address(address), .host = host};
    gethostname(guards->machine, sizeof guards->machine - 1);
}

/* A page elsewhere can have its own name lead here, so names count only if they are ours. The port
 * may be any, as behind `ssh -L`. */
static bool is_own_host(const struct guards *guards, const char *header)
{
    const bool has_brackets = header[0] == '[';
    char name[256];
    const size_t length = strcspn(header + has_brackets, has_brackets ? "]" : ":");
    snprintf(name, sizeof name, "%.*s", (int)length, header + has_brackets);
    struct in6_addr unused;
    if (inet_pton(has_brackets ? AF_INET6 : AF_INET, name, &unused) == 1)
        return !guards->is_loopback || is_loopback_address(name) ||
               (guards->host && strcmp(name, guards->host) == 0);
    return strcasecmp(name, "localhost") == 0 ||
           (guards->host && strcasecmp(name, guards->host) == 0) ||
           (!guards->is_loopback && strcasecmp(name, guards->machine) == 0);
}

/* https is that of a proxy in front. */
static bool is_same_origin(const char *origin, const char *host)
{
    const char *rest = text_starts_with(origin, "http://")    ? origin + strlen("http://")
                       : text_starts_with(origin, "https://") ? origin + strlen("https://")
                                                              : NULL;
    return rest && strcasecmp(rest, host) == 0;
}

/* In a time that does not tell how much of it was right. */
static bool is_token(const struct guards *guards, const char *given)
{
    const size_t length = strlen(guards->token.text);
    if (strlen(given) != length)
        return false;
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(given[i] ^ guards->token.text[i]);
    return difference == 0;
}

/* Never a cookie, which a browser would also send to the other users' ports on this machine. */
static const char *given_token(struct MHD_Connection *connection)
{
    const char *header = header_of(connection, "Authorization");
    if (header && strncasecmp(header, BEARER, strlen(BEARER)) == 0)
        return header + strlen(BEARER);
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token");
}

unsigned guards_check(const struct guards *guards, struct MHD_Connection *connection,
                      struct error *error)
{
    const char *host = header_of(connection, "Host");
    const char *origin = header_of(connection, "Origin");
    const char *token = given_token(connection);
    if (!host) {
        error_set(error, ERROR_INPUT, NULL, "the request has no Host header; add one");
        return MHD_HTTP_BAD_REQUEST;
    }
    if (!is_own_host(guards, host)) {
        error_set(error, ERROR_INPUT, NULL,
                  "the Host \"%.100s\" is not this server's; use the address that it printed, or "
                  "start it with --host NAME",
                  host);
        return MHD_HTTP_FORBIDDEN;
    }
    if (origin && !is_same_origin(origin, host)) {
        error_set(error, ERROR_INPUT, NULL,
                  "the Origin \"%.100s\" is another site; only the server's own page may ask",
                  origin);
        return MHD_HTTP_FORBIDDEN;
    }
    if (token && is_token(guards, token))
        return MHD_HTTP_OK;
    error_set(error, ERROR_INPUT, NULL,
              "the token is %s; give the one that the server printed, as \"Authorization: Bearer "
              "TOKEN\" or ?token=TOKEN",
              token ? "wrong" : "missing");
    return MHD_HTTP_UNAUTHORIZED;
}
