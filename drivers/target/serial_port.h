#pragma once

#include "target/line.h"

/* Zero-initialise to begin. */
struct serial_port {
    struct line line;
    const char *path;
    int descriptor;
};

/* For this process alone, raw and 8N1. Close it also on failure. */
bool serial_port_open(struct serial_port *port, const char *path, uint32_t baud,
                      struct error *error);
void serial_port_close(struct serial_port *port);
