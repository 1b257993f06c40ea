/* Filling in a reply. */
#pragma once

#include "api/core/api.h"

enum {
    HTTP_OK = 200,
    HTTP_CREATED = 201,
    HTTP_ACCEPTED = 202,
    HTTP_NO_CONTENT = 204,
    HTTP_PARTIAL_CONTENT = 206,
    HTTP_NOT_MODIFIED = 304,
};

/* A reply of up to this many elements is printed on the loop thread, which is quicker than handing
 * it to a worker. */
enum { REPLY_INLINE_ELEMENTS = 1024 };

/* Roughly the bytes that an f32 takes in binary and as text together. */
enum { REPLY_BYTES_PER_ELEMENT = 16 };

/* Sets or replaces a header. Both strings must outlast the reply, and hold no unchecked text. */
void reply_header(struct reply *reply, const char *name, const char *value);

/* Finishes a reply whose body holds a JSON value. */
void reply_json(struct reply *reply, unsigned status);

/* Replaces the body with a problem document (RFC 9457). Other headers than Content-Type stay.
 * The error must outlast the reply. */
void reply_problem(struct reply *reply, const struct error *err);

/* Makes it an endless stream of server-sent events, which proxies should pass on at once. */
void reply_event_stream(struct reply *reply);
