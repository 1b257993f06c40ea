/* What the routes under /v1/buffers share. */
#pragma once

#include "api/core/request.h"

/* Checks the name in the call's path. */
MUST_USE enum status buffers_check_name(struct request *request, struct error *err);

/* Passes on the status of reading a binary body. If curl -d may have damaged it, the error says so.
 */
MUST_USE enum status buffers_blame_curl(const struct request *request, enum status status,
                                        struct error *err);
