#include "target/serial_port.h"

#include <asm/termbits.h> /* termios2 takes any baud rate, as a target on another clock needs */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool fail_unplugged(const struct serial_port *port, struct fault *fault)
{
    return fail_attempt(fault, FAULT_UNPLUGGED, "the port %s has gone; check its cable",
                        port->path);
}

static bool write_port(struct line *line, const uint8_t *bytes, size_t size, struct fault *fault)
{
    const struct serial_port *port = (struct serial_port *)line;
    const ssize_t count = write(port->descriptor, bytes, size);
    if (count < 0 && errno != EAGAIN)
        return fail_unplugged(port, fault);
    return count == (ssize_t)size ||
           fail_attempt(fault, LOSS_TARGET_SILENT,
                        "the port %s takes no more bytes; check its cable", port->path);
}

static bool read_port(struct line *line, uint8_t *bytes, size_t capacity, size_t *count,
                      struct fault *fault)
{
    const struct serial_port *port = (struct serial_port *)line;
    const ssize_t got = read(port->descriptor, bytes, capacity);
    *count = got > 0 ? (size_t)got : 0;
    return got > 0 || (got < 0 && errno == EAGAIN) || fail_unplugged(port, fault);
}

static bool fail_to_open(const char *path, struct error *error)
{
    if (errno == EACCES)
        return fail_run(error,
                        "no permission to open the port %s; join the group that owns it, "
                        "usually dialout, and log in again",
                        path);
    if (errno == EBUSY || errno == EWOULDBLOCK)
        return fail_run(error, "the port %s is busy; close the program that has it", path);
    if (errno == ENOTTY || errno == EISDIR)
        return fail_run(error, "%s is no serial port; set capture.port to one, as /dev/ttyUSB0",
                        path);
    return fail_run(error,
                    "cannot open the port %s: %s; plug it in, and look for its name in "
                    "/dev/serial/by-id",
                    path, strerror(errno));
}

bool serial_port_open(struct serial_port *port, const char *path, uint32_t baud,
                      struct error *error)
{
    *port = (struct serial_port){
        .line = {.write = write_port, .read = read_port},
        .path = path,
        .descriptor = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC),
    };
    /* With VMIN at 1, no bytes yet is EAGAIN, and only a port that has gone reads as empty. */
    const struct termios2 raw = {.c_cflag = CS8 | CREAD | CLOCAL | BOTHER,
                                 .c_cc[VMIN] = 1,
                                 .c_ispeed = baud,
                                 .c_ospeed = baud};
    return (port->descriptor >= 0 && flock(port->descriptor, LOCK_EX | LOCK_NB) == 0 &&
            ioctl(port->descriptor, TCSETS2, &raw) == 0) ||
           fail_to_open(path, error);
}

void serial_port_close(struct serial_port *port)
{
    if (port->path && port->descriptor >= 0)
        close(port->descriptor);
    *port = (struct serial_port){0};
}
