/* A request's body on its way to the handler: unpacked as Content-Encoding says, unpacked if it is
 * a gzip file, and decoded to UTF-8 unless the handler takes binary bodies. For request.c. */
#pragma once

#include "api/core/body_filter.h"

/* A zeroed one may be freed. */
struct body {
    struct gzip_filter content_encoding, gzip_file;
    struct text_filter text;
    bool finished;
};

/* For a handler that has a `write`. Fails with STATUS_UNSUPPORTED_ENCODING. */
MUST_USE enum status body_open(struct request *request, struct error *err);
MUST_USE body_write_fn body_write;
/* After the last byte. Repeat it after STATUS_PENDING. */
MUST_USE enum status body_finish(struct request *request, struct error *err);
void body_free(struct body *body);
