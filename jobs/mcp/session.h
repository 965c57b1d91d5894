/* The Model Context Protocol over standard streams: one JSON-RPC message in each line. */
#pragma once

#include <stdio.h>

#include "service/service.h"

/* Answers in order, until the input ends. */
bool mcp_serve(struct service *service, FILE *in, FILE *out, struct error *error);
