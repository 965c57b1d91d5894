#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/progress.h"
#include "cli/request.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "run/run.h"

/* Were stdout closed, the next file opened would take its number and receive our text. */
static void occupy_standard_descriptors(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

static int exit_status(const struct error *error)
{
    return error->kind == ERROR_INPUT ? 2 : error->kind == ERROR_STOPPED ? 128 + stop_signal() : 1;
}

static bool finish_stdout(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    if (errno != EPIPE) /* `| head` needs no remark */
        say_aside("tracemill: cannot write to standard output: %s", strerror(errno));
    return false;
}

int main(int count, char **arguments)
{
    occupy_standard_descriptors();
    /* Both then fail the write, which is reported like any other. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);

    struct request request;
    struct reply reply = {0};
    struct error error = {0};
    if (!request_parse(&request, count, arguments, &error) ||
        !request.command->handle(&request, &reply, &error)) {
        say_aside("tracemill: %s", error.message);
        reply.status = exit_status(&error);
        if (!reply.document)
            reply.document = error_document(&error);
    }
    progress_clear();
    progress_write_outcome(reply.document, reply.status);
    if (request.has[FLAG_JSON] && reply.document)
        say_json(reply.document);
    json_decref(reply.document);
    request_free(&request);
    return finish_stdout() || reply.status ? reply.status : 1;
}
