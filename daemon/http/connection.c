/* Clients' connections. Hang-ups come from an epoll set of our own, because libevent's EV_CLOSED
 * misses a TCP reset. */
#include "http/connection.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A client that has left looks like one that shut down its sending side and still reads, as netcat
 * does. So its request may wait for this long before it is hurried, and as long again before it
 * is dropped. */
#define PATIENCE_NS NS_PER_SECOND

enum { HANGUPS_AT_ONCE = 64 };

static void abandon(struct connection *connection)
{
    connection->abandoned = true;
    connection_resume(connection);
}

static void on_patience_over(struct timer *timer)
{
    struct connection *connection = CONTAINER_OF(timer, struct connection, patience);
    connection->abandoned |= connection->hurried;
    connection->hurried = true;
    connection_resume(connection);
}

void connection_suspend(struct connection *connection)
{
    if (connection->suspended)
        return;
    connection->suspended = true;
    MHD_suspend_connection(connection->mhd);
    if (connection->hung_up)
        timer_set(&connection->patience, PATIENCE_NS);
}

void connection_resume(struct connection *connection)
{
    if (!connection->suspended)
        return;
    connection->suspended = false;
    timer_clear(&connection->patience);
    MHD_resume_connection(connection->mhd);
    event_active(connection->owner->run, EV_READ, 0);
}

/* libmicrohttpd waits for edges and stops at a short read, so it misses an end of file that came
 * with the last bytes. Shutting down the side that is closed anyway makes a new edge. */
void connection_await_body(struct connection *connection)
{
    if (connection->hung_up)
        shutdown(connection->fd, SHUT_RD);
}

void connection_linger(struct connection *connection)
{
    lingering_add(&connection->owner->lingering, loop_events(connection->owner->loop),
                  connection->fd);
}

static void on_hangups(evutil_socket_t fd, short what, void *context)
{
    (void)what, (void)context;
    struct epoll_event events[HANGUPS_AT_ONCE];
    int count = epoll_wait(fd, events, HANGUPS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;
        connection->hung_up = true;
        if (connection->suspended)
            timer_set(&connection->patience, PATIENCE_NS);
        else
            connection_await_body(connection);
    }
}

static struct connection *connection_open(struct connections *connections,
                                          struct MHD_Connection *mhd)
{
    const struct sockaddr *peer =
        MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){
        .owner = connections,
        .mhd = mhd,
        .fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .unix_socket = peer->sa_family == AF_UNIX,
        .over_limit = connections->count >= connections->limit,
    };
    timer_init(&connection->patience, connections->loop, on_patience_over);
    LIST_INSERT_HEAD(&connections->all, connection, link);
    connections->count += !connection->over_limit;

    struct epoll_event watch = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = connection};
    if (epoll_ctl(connections->hangup_fd, EPOLL_CTL_ADD, connection->fd, &watch) != 0)
        connection->abandoned = true;
    return connection;
}

static void connection_close(struct connection *connection)
{
    /* Closing the socket would not remove it from the set while a duplicate lingers. */
    epoll_ctl(connection->owner->hangup_fd, EPOLL_CTL_DEL, connection->fd, NULL);
    timer_free(&connection->patience);
    connection->owner->count -= !connection->over_limit;
    LIST_REMOVE(connection, link);
    free(connection->target);
    free(connection);
}

void connection_notify(void *context, struct MHD_Connection *mhd, void **socket_context,
                       enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *socket_context = connection_open(context, mhd);
    else
        connection_close(*socket_context);
}

struct connection *connection_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

enum status connections_start(struct connections *connections, struct error *err)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0)
        return error_set(err, STATUS_INTERNAL, "cannot create an epoll set: %s", strerror(errno));
    connections->hangup_fd = fd;
    connections->hangup =
        event_new(loop_events(connections->loop), fd, EV_READ | EV_PERSIST, on_hangups, NULL);
    if (!connections->hangup)
        close(fd);
    if (!connections->hangup || event_add(connections->hangup, NULL) != 0)
        return error_set(err, STATUS_INTERNAL, "cannot watch for clients that hang up");
    return STATUS_OK;
}

void connections_abandon(struct connections *connections)
{
    struct connection *connection;
    LIST_FOREACH (connection, &connections->all, link)
        abandon(connection);
}

void connections_free(struct connections *connections)
{
    lingering_close_all(&connections->lingering);
    if (connections->hangup) {
        event_free(connections->hangup);
        close(connections->hangup_fd);
    }
}
