/* A JSON body, held whole within the daemon's limits. */
#pragma once

#include "api/core/request.h"
#include "proto/json/json.h"

/* Calls request_limit_body with the limit on JSON. It can be a handler's `open` step. */
MUST_USE enum status json_body_open(struct request *request, struct error *err);

/* Whether parsing it would hold up the loop thread, and so belongs on a worker. */
bool json_body_is_slow(const struct text *body);
bool json_text_is_slow(uint64_t bytes);

struct json_limits json_body_limits(const struct settings *settings);

/* Calls json_outline_make with the daemon's limits. Any thread may call it. */
MUST_USE enum status json_body_outline(const struct text *body, const struct settings *settings,
                                       struct json_outline *out, struct error *err);

/* The most values that a body of its length can hold within the limits. */
uint64_t json_body_most_values(const struct text *body, const struct settings *settings);
