/* A connection that stays open for server-sent events. */
#pragma once

#include "http/feed.h"
#include "http/replies.h"

enum MHD_Result reply_with_events(const struct http_request *request, struct call *call);
