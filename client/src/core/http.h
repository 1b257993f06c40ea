/* One HTTP exchange with the daemon. */
#pragma once

#include "src/core/source.h"

/* Takes the next piece of a successful reply's body. A failure ends the exchange. */
typedef gpuserve_status http_sink(gpuserve_client *client, void *context, const char *bytes,
                                  size_t size);

enum { HTTP_MAX_KEY_LENGTH = 255 };

struct http_progress {
    gpuserve_progress *callback; /* May be NULL. */
    void *context;
};

struct http_request {
    const char *method;
    const char *path;    /* With its query. NULL stands for the one that path.h built. */
    struct source *body; /* May be NULL. */
    const char *key;     /* For idempotency. If NULL, a POST is given one. */
    const char *range;   /* "FIRST-LAST", to ask for only those bytes. May be NULL. */
    const char *if_match, *if_none_match; /* Each is NULL, or has passed params_is_word. */
    uint32_t wait_ms; /* How long the daemon was asked to hold its reply; may be for ever. */
    struct http_progress progress; /* Of the body if there is one, else of the reply. */
    http_sink *sink;               /* May be NULL, to drop the reply's body. */
    void *context;
};

/* GPUSERVE_OK for a whole 2xx reply from a daemon. No other reply's body reaches the sink.
 * Tries again as the client's retry_ms says. */
MUST_USE gpuserve_status http_perform(gpuserve_client *client, const struct http_request *request);

/* The status of the reply that is arriving, or else of the last reply. */
long http_status(gpuserve_client *client);
/* A header of that reply, or NULL. It is valid until the next call of this function. */
const char *http_header(gpuserve_client *client, const char *name);
