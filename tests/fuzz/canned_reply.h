/* Takes the place of libcurl's transfers, so that the client hears what a fuzzer says and opens no
 * socket. */
#pragma once

#include <stddef.h>

struct canned_reply {
    long status;
    const char *boot, *dtype, *shape; /* The Gpuserve- headers; NULL for one that is absent. */
    const char *body;
    size_t size;
    size_t piece; /* The body arrives so many bytes at a time. */
};

/* The answer to every request until the next call. Borrowed. */
void canned_reply_set(const struct canned_reply *reply);
