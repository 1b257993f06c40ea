/* What the routes under /v1/buffers share. */
#pragma once

#include "api/core/request.h"

/* Checks the name in the request's path. */
MUST_USE enum status buffers_check_name(struct request *request, struct error *err);

/* Returns `status`. If it is an error that curl -d may have caused by damaging a binary body, this
 * adds a hint to the error. */
MUST_USE enum status buffers_add_curl_hint(const struct request *request, enum status status,
                                           struct error *err);
