/* A request's head, read by the rules of RFC 9110 and 9112 that libmicrohttpd leaves to us, or
 * keeps only in its later versions. */
#pragma once

#include <microhttpd.h>

#include "base/containers/arena.h"
#include "proto/base/error.h"

struct head {
    struct MHD_Connection *mhd;
    struct arena arena;
    const char *target;    /* The path and the query, even if the request gave a whole URL. */
    const char *authority; /* That URL's, which stands in for the Host header; or NULL. */
    uint64_t body_length;  /* May be LENGTH_UNKNOWN. */
};

/* Fails with STATUS_BAD_REQUEST for a head that two readers could frame or route differently. *out
 * is filled in either way, and borrows the strings. */
MUST_USE enum status head_read(struct MHD_Connection *mhd, const char *target, const char *version,
                               struct head *out, struct error *err);
void head_free(struct head *head);

/* NULL if there is none. Several lines of one name are joined with commas. */
const char *head_field(struct head *head, const char *name);
