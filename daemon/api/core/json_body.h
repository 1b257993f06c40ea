/* A JSON body, held whole within the daemon's limits. */
#pragma once

#include "api/core/request.h"
#include "proto/json/json.h"

/* Fails with STATUS_TOO_LARGE for a length over the limit. LENGTH_UNKNOWN passes. */
MUST_USE enum status json_body_check_length(const struct settings *settings, uint64_t length,
                                            struct error *err);

/* Charges the request for the bytes. */
MUST_USE enum status json_body_append(struct text *body, struct request *request, const void *bytes,
                                      size_t size, struct error *err);

/* Whether parsing it would hold up the loop thread, and so belongs on a worker. */
bool json_body_is_slow(const struct text *body);

struct json_limits json_body_limits(const struct settings *settings);

/* Calls json_outline_make with the daemon's limits. Any thread may call it. */
MUST_USE enum status json_body_outline(const struct text *body, const struct settings *settings,
                                       struct json_outline *out, struct error *err);

/* Also true for JSON that is over a limit. Any thread may call it. */
bool json_body_is_json(const struct text *body, const struct settings *settings);

/* The most values that a body of its length can hold within the limits. */
uint64_t json_body_most_values(const struct text *body, const struct settings *settings);
