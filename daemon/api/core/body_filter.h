/* Filters that a request's body passes through on the loop thread: gzip, and the text's charset. */
#pragma once

#include "proto/text/charset.h"

struct request;

/* Takes all of the bytes, or *taken (at first 0) with STATUS_PENDING. */
typedef enum status body_write_fn(struct request *request, const void *bytes, size_t size,
                                  size_t *taken, struct error *err);

/* Each filter has a `write`, which is a body_write_fn that passes its output to `next`, and a
 * `finish`, which follows the last byte and is repeated after STATUS_PENDING. Once a filter changes
 * the body, it sets the request's body_length to LENGTH_UNKNOWN. A zeroed filter may be freed. */

enum { GZIP_HEADER_SIZE = 10 };

struct gzip_filter {
    enum { GZIP_OFF, GZIP_ON, GZIP_BY_MAGIC } mode; /* Set this. */

    unsigned char head[GZIP_HEADER_SIZE]; /* Held until it shows whether the body is gzip. */
    size_t head_size, head_sent;
    struct inflater *inflater;
};

MUST_USE enum status gzip_filter_write(struct gzip_filter *filter, struct request *request,
                                       body_write_fn *next, const void *bytes, size_t size,
                                       size_t *taken, struct error *err);
MUST_USE enum status gzip_filter_finish(struct gzip_filter *filter, struct request *request,
                                        body_write_fn *next, struct error *err);
void gzip_filter_free(struct gzip_filter *filter);

struct text_filter {
    struct charset_decoder decoder;
    struct text backlog; /* Text that `next` has yet to take. */
    size_t backlog_sent;
    bool ended;
};

/* The charset that ?charset= or Content-Type names, or NULL. It lasts as long as the request. */
const char *text_filter_charset(struct request *request);

/* Takes that charset. Fails with STATUS_UNSUPPORTED_ENCODING. */
MUST_USE enum status text_filter_open(struct text_filter *filter, struct request *request,
                                      struct error *err);
MUST_USE enum status text_filter_write(struct text_filter *filter, struct request *request,
                                       body_write_fn *next, const void *bytes, size_t size,
                                       size_t *taken, struct error *err);
MUST_USE enum status text_filter_finish(struct text_filter *filter, struct request *request,
                                        body_write_fn *next, struct error *err);
void text_filter_free(struct text_filter *filter);
