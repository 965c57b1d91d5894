#include "http/event_stream.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "http/server.h"
#include "service/open_sets.h"

/* The system would otherwise queue megabytes of stale frames for a slow viewer. */
#define SEND_BUFFER_BYTES (16 * KIB)

struct event_stream {
    struct viewer *viewer;
    char *text;
    size_t sent;
};

static ssize_t fill(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct event_stream *stream = context;
    if (!stream->text || !stream->text[stream->sent]) {
        free(stream->text);
        stream->text = viewer_next(stream->viewer);
        stream->sent = 0;
    }
    if (!stream->text)
        return MHD_CONTENT_READER_END_OF_STREAM;
    const size_t size = strnlen(stream->text + stream->sent, room);
    memcpy(out, stream->text + stream->sent, size);
    stream->sent += size;
    return (ssize_t)size;
}

static void end_stream(void *context)
{
    struct event_stream *stream = context;
    viewer_leave(stream->viewer);
    free(stream->text);
    free(stream);
}

enum MHD_Result reply_with_events(const struct http_request *request, struct call *call)
{
    struct error error = {0};
    uint64_t unused = 0;
    json_t *set = call_text(call, "path") ? call->arguments : NULL;
    if (!set && json_object_size(call->arguments))
        return reply_refusal(request, MHD_HTTP_BAD_REQUEST, "set has no effect without path");
    struct event_stream *stream = !set || call_set_signature(call, &unused, &error)
                                      ? allocate(1, sizeof *stream, &error)
                                      : NULL;
    if (!stream)
        return reply_with_error(request, call, &error);
    stream->viewer = viewer_join(request->server->feed, set);
    if (!stream->viewer) {
        free(stream);
        return reply_refusal(request, MHD_HTTP_TOO_MANY_REQUESTS,
                             "%d viewers are watching already; close some", MAX_VIEWERS);
    }
    const int size = SEND_BUFFER_BYTES;
    setsockopt(
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 4 * KIB, fill, stream, end_stream);
    if (!response)
        end_stream(stream);
    return reply(request, MHD_HTTP_OK, response, "text/event-stream", INERT_POLICY);
}
