/* Where a daemon is, read from the URL that a user gave. */
#pragma once

#include "proto/base/error.h"

struct endpoint {
    char *name;              /* As the user wrote it, for messages. */
    char *base_url;          /* A route's path goes after it. */
    const char *socket_path; /* Inside name; NULL for TCP. */
    bool tls;
    bool local; /* On this machine, where a proxy could only do harm. */
};

/* *out starts zeroed, and the caller frees it after a failure too. */
MUST_USE enum status endpoint_parse(const char *url, struct endpoint *out, struct error *err);
void endpoint_free(struct endpoint *endpoint);
