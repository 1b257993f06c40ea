/* Reads a request's head (its request line and headers) by the rules of RFC 9110 and 9112 that
 * libmicrohttpd leaves to us, or enforces only in its later versions. */
#pragma once

#include <microhttpd.h>

#include "base/containers/arena.h"
#include "proto/base/error.h"

struct head {
    struct MHD_Connection *mhd;
    struct arena arena;
    const char *target;    /* The path and the query, even if the request gave a whole URL. */
    const char *authority; /* That URL's host and port, which replace the Host header; or NULL. */
    uint64_t body_length;  /* May be LENGTH_UNKNOWN. */
};

/* Fails with STATUS_BAD_REQUEST for a head that a proxy could frame or route differently (request
 * smuggling). *out is filled in either way and borrows the strings. The caller frees its arena. */
MUST_USE enum status head_read(struct MHD_Connection *mhd, const char *target, const char *version,
                               struct head *out, struct error *err);

/* Returns a header's value, or NULL. Repeated headers are joined with commas. */
const char *head_field(struct head *head, const char *name);
