/* Drains a bounded number of lingering sockets on the event loop. */
#include "http/socket/linger.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"

enum { MAX_SOCKETS = 64, SILENCE_SECONDS = 5, MAX_SECONDS = 30, READ_BYTES = 64 * 1024 };

struct lingering_socket {
    struct lingering *owner;
    int fd;
    uint64_t deadline_ns;
    struct event *readable;
    LIST_ENTRY(lingering_socket) link;
};

static void close_socket(struct lingering_socket *entry)
{
    LIST_REMOVE(entry, link);
    entry->owner->count--;
    if (entry->readable)
        event_free(entry->readable);
    close(entry->fd);
    free(entry);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    char dropped[READ_BYTES];
    struct lingering_socket *entry = context;
    ssize_t size =
        what & EV_READ && clock_ns() < entry->deadline_ns ? read(fd, dropped, sizeof dropped) : 0;
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        close_socket(entry);
}

void lingering_add(struct lingering *lingering, struct event_base *events, int fd)
{
    int copy = lingering->count < MAX_SOCKETS ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;

    struct lingering_socket *entry = NEW(struct lingering_socket);
    entry->owner = lingering;
    entry->fd = copy;
    entry->deadline_ns = clock_ns() + MAX_SECONDS * NS_PER_SECOND;
    entry->readable = event_new(events, copy, EV_READ | EV_PERSIST, on_readable, entry);
    LIST_INSERT_HEAD(&lingering->sockets, entry, link);
    lingering->count++;
    if (!entry->readable ||
        event_add(entry->readable, &(struct timeval){.tv_sec = SILENCE_SECONDS}) != 0)
        close_socket(entry);
}

void lingering_close_all(struct lingering *lingering)
{
    struct lingering_socket *next;
    for (struct lingering_socket *entry = LIST_FIRST(&lingering->sockets); entry; entry = next) {
        next = LIST_NEXT(entry, link);
        close_socket(entry);
    }
}
