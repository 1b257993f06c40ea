/* Lingering close: keeps reading a socket after the server is done with it. For the loop thread.
 *
 * Closing a socket with unread bytes resets it, and a client that is still sending a refused body
 * would see that reset in place of the reply. */
#pragma once

#include <stddef.h>
#include <sys/queue.h>

struct event_base;

/* A zeroed set is empty. */
struct lingering {
    LIST_HEAD(, lingering_socket) sockets;
    size_t count;
};

/* Keeps a duplicate of `fd`, dropping what arrives until the client closes, falls silent or has
 * had half a minute. */
void lingering_add(struct lingering *lingering, struct event_base *events, int fd);
void lingering_close_all(struct lingering *lingering);
