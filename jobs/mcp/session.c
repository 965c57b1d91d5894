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

struct line {
    char *text; /* as much as fits */
    size_t length;
    /* The message with its inner objects and lists left empty. */
    char outline[KIB];
    size_t outline_length;
    int64_t depth;
    bool is_in_string, is_escaped;
};

/* The newest first. Clients of later revisions fall back to these. */
static const char *const revisions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

static const char instructions[] =
    "tracemill analyses power traces to learn whether a device leaks its key. Look at a file with "
    "describe_traces, write a job in INI form from list_options, then check_job, submit_job, "
    "follow_job and read_result. Jobs run only while `tracemill worker` does; has_worker tells.";

static bool is_id(const json_t *value)
{
    return json_is_string(value) || json_is_number(value);
}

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
    const bool has_id = is_id(id);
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

/* Under the request's id if that can be made out, since a client waits until it hears its own. */
static json_t *refuse_line(const struct line *line, enum rpc_code code, const char *message)
{
    json_t *outline = json_loadb(line->outline, line->outline_length, 0, NULL);
    json_t *id = json_object_get(outline, "id");
    json_t *answer = rpc_error(is_id(id) ? id : NULL, code, message);
    json_decref(outline);
    return answer;
}

static json_t *answer_line(struct service *service, const struct line *line)
{
    json_error_t fault;
    if (line->length > MAX_MESSAGE_BYTES)
        return refuse_line(line, RPC_INVALID_REQUEST,
                           "the message is over 2 MiB; send a smaller one");
    json_t *message = json_loadb(line->text, line->length, JSON_DECODE_ANY, &fault);
    if (!message)
        return refuse_line(line, RPC_PARSE_ERROR, fault.text);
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

static void extend_outline(struct line *line, char character)
{
    const int64_t depth_before = line->depth;
    if (line->is_escaped)
        line->is_escaped = false;
    else if (character == '"')
        line->is_in_string = !line->is_in_string;
    else if (line->is_in_string)
        line->is_escaped = character == '\\';
    else
        line->depth +=
            (character == '{' || character == '[') - (character == '}' || character == ']');
    if ((depth_before <= 1 || line->depth <= 1) && line->outline_length < sizeof line->outline)
        line->outline[line->outline_length++] = character;
}

/* False at the end of the input. */
static bool read_line(FILE *in, struct line *line)
{
    int character = 0;
    *line = (struct line){.text = line->text};
    for (; (character = getc(in)) != EOF && character != '\n'; line->length++) {
        if (line->length < MAX_MESSAGE_BYTES)
            line->text[line->length] = (char)character;
        extend_outline(line, (char)character);
    }
    return character != EOF || line->length > 0;
}

bool mcp_serve(struct service *service, FILE *in, FILE *out, struct error *error)
{
    struct line line = {.text = allocate(MAX_MESSAGE_BYTES, 1, error)};
    bool ok = line.text != NULL;
    while (ok && read_line(in, &line)) {
        const bool is_blank = line.length == 0 || (line.length == 1 && *line.text == '\r');
        json_t *answer = is_blank ? NULL : answer_line(service, &line);
        ok = !answer ||
             (json_dumpf(answer, out, JSON_COMPACT) == 0 && fputc('\n', out) != EOF &&
              fflush(out) == 0) ||
             fail_errno(error, ERROR_FAILED, "cannot answer the client");
        json_decref(answer);
    }
    free(line.text);
    return ok;
}
