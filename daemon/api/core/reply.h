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

/* Up to this many elements are printed on the loop thread, where it is quicker than a hand-over. */
enum { REPLY_INLINE_ELEMENTS = 1024 };

/* About what an f32 takes, as itself and as text. */
enum { REPLY_BYTES_PER_ELEMENT = 16 };

/* Sets or replaces one. Both strings must outlast the reply, and hold no unchecked text. */
void reply_header(struct reply *reply, const char *name, const char *value);

/* Finishes a reply whose body holds a JSON value. */
void reply_json(struct reply *reply, unsigned status);

/* Replaces the body with a problem document (RFC 9457). Other headers than Content-Type stay.
 * The error must outlast the reply. */
void reply_problem(struct reply *reply, const struct error *err);
