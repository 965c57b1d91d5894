/* From a whole request that has passed the guards to its answer. */
#pragma once

#include "http/replies.h"

enum MHD_Result route(struct http_request *request, const char *method, const char *path);
