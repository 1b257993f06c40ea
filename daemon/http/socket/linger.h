/* Sockets that are read to their end after the server is done with them.
 *
 * Closing a socket with unread bytes resets it, and a client that is still sending a refused body
 * would see that reset in place of the reply. For the loop thread. */
#pragma once

#include <stddef.h>
#include <sys/queue.h>

struct event_base;

/* A zeroed one is empty. */
struct lingering {
    LIST_HEAD(, lingerer) sockets;
    size_t count;
};

/* Keeps a duplicate of `fd`, dropping what arrives until the client closes, falls silent or has
 * had half a minute. */
void lingering_add(struct lingering *lingering, struct event_base *events, int fd);
void lingering_close_all(struct lingering *lingering);
