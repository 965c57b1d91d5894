#pragma once

#include "cli/commands.h"

/* Flags may stand anywhere before "--". has[FLAG_JSON] is right even after a failure. */
bool request_parse(struct request *request, int count, char **arguments, struct error *error);
void request_free(struct request *request);
