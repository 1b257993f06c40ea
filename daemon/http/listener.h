/* A listening socket. */
#pragma once

#include "http/address.h"

struct listener {
    int fd;
    struct address address; /* With the port that was given for port 0. */
};

/* The socket does not block. Replaces a Unix socket that nobody listens on, and no other file. */
MUST_USE enum status listener_open(const struct address *address, struct listener *out,
                                   struct error *err);

/* Also removes a Unix socket's file. */
void listener_close(struct listener *listener);
