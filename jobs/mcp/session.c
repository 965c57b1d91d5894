#include "mcp/session.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "mcp/tools.h"

#define MAX_MESSAGE_BYTES (2 * MIB)

enum rpc_code {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_SUCH_METHOD = -32601,
    RPC_INVALID_PARAMETERS = -32602,
};

/* The newest first. Clients of later revisions fall back to these. */
static const char *const revisions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

static const char instructions[] =
    "tracemill analyses power traces to learn whether a device leaks its key. Look at a file with "
    "describe_traces, write a job in INI form from list_options, then check_job, submit_job, "
    "follow_job and read_result. Jobs run only while `tracemill worker` does; has_worker tells.";

static json_t *rpc_error(json_t *id, enum rpc_code code, const char *message)
{
    return json_pack("{ss sO? s{si so}}", "jsonrpc", "2.0", "id", id, "error", "code", code,
                     "message", json_text(message));
}

static json_t *greet(const json_t *parameters)
{
    const char *revision = revisions[0];
    for (size_t i = 0; i < COUNT_OF(revisions); i++) {
        if (strcmp(revisions[i], text_of(parameters, "protocolVersion")) == 0)
            revision = revisions[i];
    }
    return json_pack("{ss s{s{}} s{ss ss} ss}", "protocolVersion", revision, "capabilities",
                     "tools", "serverInfo", "name", "tracemill", "version", TRACEMILL_VERSION,
                     "instructions", instructions);
}

/* NULL for a notification or a response, which get no answer. */
static json_t *answer_message(struct service *service, const json_t *message)
{
    json_t *id = json_object_get(message, "id");
    const bool has_id = json_is_string(id) || json_is_number(id);
    const char *method = text_of(message, "method");
    if (!*method && (json_object_get(message, "result") || json_object_get(message, "error")))
        return NULL;
    if (!*method || strcmp(text_of(message, "jsonrpc"), "2.0") != 0 || (id && !has_id))
        return rpc_error(has_id ? id : NULL, RPC_INVALID_REQUEST,
                         "a request is an object with jsonrpc = \"2.0\", a method and an id");
    if (!id)
        return NULL;

    const json_t *parameters = json_object_get(message, "params");
    struct error error = {0};
    json_t *result = NULL;
    if (strcmp(method, "initialize") == 0)
        result = greet(parameters);
    else if (strcmp(method, "ping") == 0)
        result = json_object();
    else if (strcmp(method, "tools/list") == 0)
        result = tools_list(service);
    else if (strcmp(method, "tools/call") == 0)
        result = tools_call(service, parameters, &error);
    else
        return rpc_error(id, RPC_NO_SUCH_METHOD,
                         "there is no such method; use initialize, ping, tools/list or tools/call");
    return result ? json_pack("{ss sO so}", "jsonrpc", "2.0", "id", id, "result", result)
                  : rpc_error(id, RPC_INVALID_PARAMETERS, error.message);
}

static json_t *answer_line(struct service *service, const char *line, size_t length)
{
    json_error_t fault;
    if (length > MAX_MESSAGE_BYTES)
        return rpc_error(NULL, RPC_INVALID_REQUEST,
                         "the message is over 2 MiB; send a smaller one");
    json_t *message = json_loadb(line, length, JSON_DECODE_ANY, &fault);
    if (!message)
        return rpc_error(NULL, RPC_PARSE_ERROR, fault.text);
    /* A list is a batch, which the revision of 2025-03-26 has. */
    json_t *answer = json_array_size(message) ? json_array() : answer_message(service, message);
    for (size_t i = 0; i < json_array_size(message); i++)
        json_array_append_new(answer, answer_message(service, json_array_get(message, i)));
    json_decref(message);
    if (!json_is_array(answer) || json_array_size(answer))
        return answer;
    json_decref(answer);
    return NULL;
}

/* Counts all of the line, and keeps what fits. False at the end of the input. */
static bool read_line(FILE *in, char *line, size_t *length)
{
    int character = 0;
    for (*length = 0; (character = getc(in)) != EOF && character != '\n'; ++*length) {
        if (*length < MAX_MESSAGE_BYTES)
            line[*length] = (char)character;
    }
    return character != EOF || *length > 0;
}

bool mcp_serve(struct service *service, FILE *in, FILE *out, struct error *error)
{
    char *line = allocate(MAX_MESSAGE_BYTES, 1, error);
    bool ok = line != NULL;
    for (size_t length = 0; ok && read_line(in, line, &length);) {
        const bool is_blank = length == 0 || (length == 1 && *line == '\r');
        json_t *answer = is_blank ? NULL : answer_line(service, line, length);
        ok = !answer ||
             (json_dumpf(answer, out, JSON_COMPACT) == 0 && fputc('\n', out) != EOF &&
              fflush(out) == 0) ||
             fail_errno(error, ERROR_FAILED, "cannot answer the client");
        json_decref(answer);
    }
    free(line);
    return ok;
}
