/* Sockets that are read to their end after the server is done with them. */
#include "http/socket/linger.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"

enum { MAX_SOCKETS = 64, SILENCE_SECONDS = 5, MAX_SECONDS = 30, READ_BYTES = 64 * 1024 };

struct lingerer {
    struct lingering *owner;
    int fd;
    uint64_t deadline_ns;
    struct event *readable;
    LIST_ENTRY(lingerer) link;
};

static void lingerer_close(struct lingerer *lingerer)
{
    LIST_REMOVE(lingerer, link);
    lingerer->owner->count--;
    if (lingerer->readable)
        event_free(lingerer->readable);
    close(lingerer->fd);
    free(lingerer);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    char dropped[READ_BYTES];
    struct lingerer *lingerer = context;
    ssize_t size = what & EV_READ && clock_ns() < lingerer->deadline_ns
                       ? read(fd, dropped, sizeof dropped)
                       : 0;
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        lingerer_close(lingerer);
}

void lingering_add(struct lingering *lingering, struct event_base *events, int fd)
{
    int copy = lingering->count < MAX_SOCKETS ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;

    struct lingerer *lingerer = NEW(struct lingerer);
    lingerer->owner = lingering;
    lingerer->fd = copy;
    lingerer->deadline_ns = clock_ns() + MAX_SECONDS * NS_PER_SECOND;
    lingerer->readable = event_new(events, copy, EV_READ | EV_PERSIST, on_readable, lingerer);
    LIST_INSERT_HEAD(&lingering->sockets, lingerer, link);
    lingering->count++;
    if (!lingerer->readable ||
        event_add(lingerer->readable, &(struct timeval){.tv_sec = SILENCE_SECONDS}) != 0)
        lingerer_close(lingerer);
}

void lingering_close_all(struct lingering *lingering)
{
    struct lingerer *next;
    for (struct lingerer *lingerer = LIST_FIRST(&lingering->sockets); lingerer; lingerer = next) {
        next = LIST_NEXT(lingerer, link);
        lingerer_close(lingerer);
    }
}
