/* The service's operations as MCP tools. */
#pragma once

#include "service/service.h"

/* The results of tools/list and tools/call, new. The latter fails only for an unknown tool: any
 * other error is its result, for the model to read. */
json_t *tools_list(const struct service *service);
json_t *tools_call(struct service *service, const json_t *parameters, struct error *error);
