/* Parses and prints socket addresses, and recognises loopback hosts. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "proto/base/error.h"
#include "proto/text/text.h"

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t size;
};

/* Reads "HOST:PORT", "[::1]:PORT" or "unix:PATH", or fails with STATUS_INVALID_ARGUMENT. Unless
 * requests are `authenticated`, the host must be "localhost" or a loopback address. */
MUST_USE enum status address_parse(const char *text, bool authenticated, struct address *out,
                                   struct error *err);

/* Whether other machines may be able to reach it. */
bool address_is_exposed(const struct address *address);

/* Reads the "HOST" or "HOST:PORT" of a URL, in which the port defaults to 80. False unless it is
 * well formed and the host is "localhost" or a loopback address. Never asks DNS. */
bool address_is_loopback(const char *authority, unsigned *port);

/* "127.0.0.1:7460", "[::1]:7460" or "unix:PATH". */
struct phrase address_text(const struct address *address);
/* "127.0.0.1", "::1" or "unix". */
struct phrase address_host(const struct sockaddr *address);
