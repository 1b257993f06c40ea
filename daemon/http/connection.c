/* Opens, suspends and drops connections. Hang-ups come from an epoll set of our own, because
 * libevent's EV_CLOSED misses a TCP reset. */
#include "http/connection.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "http/auth/auth.h"

/* A client that has left looks like one that has half-closed its socket and still reads, as netcat
 * does. So its request may wait this long before it must answer, and as long again before the
 * connection is dropped. */
#define HALF_CLOSE_GRACE_NS NS_PER_SECOND

enum { HANGUPS_AT_ONCE = 64 };

/* The least that a client must send per idle timeout, unless it finishes the headers or the
 * body. */
enum { MIN_RATE_BYTES = 16 * 1024 };

static void abandon(struct connection *connection)
{
    connection->abandoned = true;
    connection_resume(connection);
}

/* libmicrohttpd has no call to close a connection, but it sees the socket end. */
static void drop(struct connection *connection)
{
    shutdown(connection->fd, SHUT_RDWR);
    abandon(connection);
}

void connection_expect(struct connection *connection, bool awaited)
{
    connection->awaited = awaited;
    connection->arrived = MIN_RATE_BYTES;
}

static void schedule_rate_check(struct connections *connections)
{
    timer_set(&connections->rate_check,
              connections->credentials->settings->idle_timeout * NS_PER_SECOND);
}

static void on_rate_check(struct timer *timer)
{
    struct connections *connections = CONTAINER_OF(timer, struct connections, rate_check);
    struct connection *connection;
    LIST_FOREACH (connection, &connections->all, link) {
        if (connection->awaited && !connection->suspended && connection->arrived < MIN_RATE_BYTES)
            drop(connection);
        connection->arrived = 0;
    }
    if (!LIST_EMPTY(&connections->all))
        schedule_rate_check(connections);
}

/* Drops the connections of revoked tokens, which ends long requests such as event streams. */
static void drop_revoked(void *context)
{
    struct connections *connections = context;
    struct connection *connection;
    LIST_FOREACH (connection, &connections->all, link)
        if (connection_limit_is_revoked(&connections->limits, &connection->slot))
            drop(connection);
}

static void restart_half_close_timer(struct connection *connection)
{
    if (!connection->hung_up)
        return;
    timer_clear(&connection->half_close_timer);
    timer_set(&connection->half_close_timer, HALF_CLOSE_GRACE_NS);
}

static void on_half_close_timer(struct timer *timer)
{
    struct connection *connection = CONTAINER_OF(timer, struct connection, half_close_timer);
    if (!connection->suspended) { /* It may be midway through the headers, unseen by us. */
        connection_await_body(connection);
        restart_half_close_timer(connection);
        return;
    }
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
    restart_half_close_timer(connection);
}

void connection_resume(struct connection *connection)
{
    if (!connection->suspended)
        return;
    connection->suspended = false;
    connection->arrived = MIN_RATE_BYTES;
    restart_half_close_timer(connection);
    MHD_resume_connection(connection->mhd);
    mhd_wake(connection->instance);
}

/* libmicrohttpd is edge-triggered and stops at a short read, so it misses an end of file that came
 * with the last bytes. Shutting down the side that is closed anyway makes a new edge. */
void connection_await_body(struct connection *connection)
{
    if (connection->hung_up)
        shutdown(connection->fd, SHUT_RD);
}

static void on_hangups(evutil_socket_t fd, short what, void *context)
{
    (void)what, (void)context;
    struct epoll_event events[HANGUPS_AT_ONCE];
    int count = epoll_wait(fd, events, HANGUPS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;
        connection->hung_up = true;
        restart_half_close_timer(connection);
        if (!connection->suspended)
            connection_await_body(connection);
    }
}

static bool use_latest_certificate(struct connection *connection)
{
    connection->certificate = certificate_ref(connection->owner->credentials->certificate);
    gnutls_session_t session =
        MHD_get_connection_info(connection->mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    return gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE,
                                  connection->certificate->credentials) == GNUTLS_E_SUCCESS;
}

static struct connection *connection_open(struct mhd *instance, struct MHD_Connection *mhd)
{
    struct connections *connections = instance->connections;
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){
        .owner = connections,
        .instance = instance,
        .mhd = mhd,
        .fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
    };
    connection->unix_socket = connection_peer(connection)->sa_family == AF_UNIX;
    bool checked =
        !connection->unix_socket && auth_checks_peers(connections->credentials->settings);
    connection->peer = checked ? peer_uid(connection->fd) : PEER_UNKNOWN;
    timer_init(&connection->half_close_timer, connections->loop, on_half_close_timer);
    LIST_INSERT_HEAD(&connections->all, connection, link);
    connection_expect(connection, true);
    schedule_rate_check(connections);

    struct connection_slot *evicted = connection_limit_add(&connections->limits, &connection->slot);
    if (evicted)
        drop(CONTAINER_OF(evicted, struct connection, slot));
    if (instance->tls && !use_latest_certificate(connection))
        drop(connection);

    struct epoll_event watch = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = connection};
    if (epoll_ctl(connections->hangup_fd, EPOLL_CTL_ADD, connection->fd, &watch) != 0)
        connection->abandoned = true;
    return connection;
}

static void connection_close(struct connection *connection)
{
    /* Closing the socket would not remove it from the set while a duplicate lingers. */
    epoll_ctl(connection->owner->hangup_fd, EPOLL_CTL_DEL, connection->fd, NULL);
    timer_free(&connection->half_close_timer);
    connection_limit_remove(&connection->owner->limits, &connection->slot);
    if (connection->certificate) {
        certificate_release(connection->owner->last_certificate);
        connection->owner->last_certificate = connection->certificate;
    }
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

const struct sockaddr *connection_peer(const struct connection *connection)
{
    return MHD_get_connection_info(connection->mhd, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
        ->client_addr;
}

enum status connections_start(struct connections *connections, struct error *err)
{
    connections->credentials->reloaded = drop_revoked;
    connections->credentials->reloaded_context = connections;
    connection_limit_init(&connections->limits, connections->credentials);
    timer_init(&connections->rate_check, connections->loop, on_rate_check);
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
    connections->credentials->reloaded = NULL;
    timer_free(&connections->rate_check);
    certificate_release(connections->last_certificate);
    lingering_close_all(&connections->lingering);
    if (connections->hangup) {
        event_free(connections->hangup);
        close(connections->hangup_fd);
    }
}
