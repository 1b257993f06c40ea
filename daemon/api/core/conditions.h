/* Conditional requests (RFC 9110, section 13). A buffer's ETag names one version of it. Nothing has
 * a date of modification, so the headers that compare one are ignored, as the RFC requires. */
#pragma once

#include "api/core/request.h"

/* The ETag of the version with this tag, in the request's arena. `variant` is NULL, or a word that
 * tells apart the formats that one URL has. */
const char *conditions_etag(struct request *request, uint64_t tag, const char *variant);

/* Whether the request has If-Match or If-None-Match. */
bool conditions_are_given(const struct request *request);

/* Before a handler opens a request that writes: refuses the headers that would limit the write,
 * unless the handler is `conditional` and so evaluates them itself. */
MUST_USE enum status conditions_screen_write(const struct request *request, bool conditional,
                                             struct error *err);

/* Evaluates If-Match and If-None-Match for a write to a buffer of the request's namespace. Call it
 * in the same iteration of the event loop as the write. Fails with STATUS_PRECONDITION_FAILED, or
 * with STATUS_BAD_REQUEST for a malformed header. */
MUST_USE enum status conditions_check_buffer(const struct request *request, const char *name,
                                             struct error *err);

/* Evaluates the same headers for a read of the buffer in the request's path, and fails in the same
 * ways. */
MUST_USE enum status conditions_check_read(const struct request *request, const char *etag,
                                           bool *not_modified, struct error *err);

/* The Range header, or NULL if there is none, or if HEAD or If-Range has it ignored. */
const char *conditions_range(const struct request *request, const char *etag);
