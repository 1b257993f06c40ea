/* The sockets that the daemon listens on. */
#pragma once

#include "base/config/config.h"
#include "http/socket/address.h"

struct listener {
    int fd;
    struct address address; /* If port 0 was asked for, this has the real port. */
    bool tls;
};

/* The socket does not block. Replaces a Unix socket that nobody listens on, and no other file. */
MUST_USE enum status listener_open(const struct address *address, const struct settings *settings,
                                   struct listener *out, struct error *err);

/* Logs its URL, and a warning if tokens would cross a network in the clear. */
void listener_announce(const struct listener *listener);

/* Also removes a Unix socket's file. */
void listener_close(struct listener *listener);
