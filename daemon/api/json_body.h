/* A JSON body, held whole within the daemon's limits. */
#pragma once

#include "base/config.h"
#include "proto/json.h"

/* Fails with STATUS_TOO_LARGE for a length over the limit. LENGTH_UNKNOWN passes. */
MUST_USE enum status json_body_check_length(const struct settings *settings, uint64_t length,
                                            struct error *err);

MUST_USE enum status json_body_append(struct text *body, const struct settings *settings,
                                      const void *bytes, size_t size, struct error *err);

/* Whether parsing it would hold up the loop thread, and so belongs on a worker. */
bool json_body_is_slow(const struct text *body);

/* As json_document_load. From any thread. */
MUST_USE enum status json_body_load(const struct text *body, const struct settings *settings,
                                    struct json_document *out, struct error *err);
