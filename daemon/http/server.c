/* Joins libmicrohttpd to the loop. We accept connections ourselves, so that one instance of the
 * library serves every listener. */
#include "http/server.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "http/connection.h"
#include "http/exchange.h"

enum {
    /* The library clears this for every request, and reads a body in pieces of about half of it:
     * more would slow small requests, and less would slow uploads. */
    POOL_BYTES = 128 * 1024,
    /* So many connections over the limit are told why they are refused; any more are closed. */
    SPARE_CONNECTIONS = 64,
};

/* How long a stop waits for replies that are under way. */
#define STOP_GRACE_NS (2 * NS_PER_SECOND)

/* How long a listener rests when descriptors or memory have run out. */
#define ACCEPT_PAUSE_NS (250 * NS_PER_MS)

struct acceptor {
    struct http_server *server;
    struct event *readable;
    struct timer pause;
};

struct http_server {
    struct api *api;
    struct loop *loop;
    struct MHD_Daemon *mhd;
    struct event *run;    /* The library's sockets are ready, or it has other work. */
    struct timer timeout; /* One of its connections may have been idle for too long. */
    struct connections connections;
    struct acceptor *acceptors;
    size_t acceptor_count;
    struct timer grace;
    bool grace_over;
};

static void run_library(struct http_server *server)
{
    MHD_run(server->mhd);
    timer_clear(&server->timeout);

    /* Any delay, unlike none, lets the loop look at its other sockets first. */
    MHD_UNSIGNED_LONG_LONG ms;
    if (MHD_get_timeout(server->mhd, &ms) == MHD_YES)
        timer_set(&server->timeout, ms * NS_PER_MS + 1);
}

static void on_run(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    run_library(context);
}

static void on_timeout(struct timer *timer)
{
    run_library(CONTAINER_OF(timer, struct http_server, timeout));
}

static void on_acceptable(evutil_socket_t listening, short what, void *context)
{
    (void)what;
    struct acceptor *acceptor = context;
    struct address peer = {0};
    peer.size = sizeof peer.local;
    int fd = accept4(listening, &peer.any, &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        /* The library closes a socket that it does not take. */
        MHD_add_connection(acceptor->server->mhd, fd, &peer.any, peer.size);
        event_active(acceptor->server->run, EV_READ, 0);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        log_write(LOG_WARNING, "cannot accept a connection: %s", strerror(errno));
        event_del(acceptor->readable);
        timer_set(&acceptor->pause, ACCEPT_PAUSE_NS);
    }
}

static void on_pause_over(struct timer *timer)
{
    event_add(CONTAINER_OF(timer, struct acceptor, pause)->readable, NULL);
}

static enum status start_accepting(struct http_server *server, const struct listener *listener,
                                   struct error *err)
{
    struct acceptor *acceptor = &server->acceptors[server->acceptor_count++];
    acceptor->server = server;
    acceptor->readable = event_new(loop_events(server->loop), listener->fd, EV_READ | EV_PERSIST,
                                   on_acceptable, acceptor);
    timer_init(&acceptor->pause, server->loop, on_pause_over);
    if (!acceptor->readable || event_add(acceptor->readable, NULL) != 0)
        return error_set(err, STATUS_INTERNAL, "cannot watch %s",
                         address_text(&listener->address).chars);
    return STATUS_OK;
}

/* The API decodes the target. If the library did too, it would refuse %00 in words of its own. */
static size_t leave_escaped(void *context, struct MHD_Connection *mhd, char *text)
{
    (void)context, (void)mhd;
    return strlen(text);
}

static enum status start_library(struct http_server *server, struct error *err)
{
    const struct settings *settings = server->api->settings;
    /* clang-format off */
    server->mhd = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
        exchange_step, server->api,
        MHD_OPTION_URI_LOG_CALLBACK, exchange_note_target, NULL,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, connection_notify, &server->connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)POOL_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(settings->max_connections + SPARE_CONNECTIONS),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)settings->idle_timeout,
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->mhd)
        return error_set(err, STATUS_INTERNAL, "cannot start libmicrohttpd %s", MHD_get_version());

    int fd = MHD_get_daemon_info(server->mhd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    server->run = event_new(loop_events(server->loop), fd, EV_READ | EV_PERSIST, on_run, server);
    timer_init(&server->timeout, server->loop, on_timeout);
    if (!server->run || event_add(server->run, NULL) != 0)
        return error_set(err, STATUS_INTERNAL, "cannot add libmicrohttpd to the event loop");
    return STATUS_OK;
}

static enum status start(struct http_server *server, const struct http_server_params *params,
                         struct error *err)
{
    TRY(start_library(server, err));
    server->connections.loop = server->loop;
    server->connections.run = server->run;
    server->connections.limit = server->api->settings->max_connections;
    TRY(connections_start(&server->connections, err));
    for (size_t i = 0; i < params->listener_count; i++)
        TRY(start_accepting(server, &params->listeners[i], err));
    return STATUS_OK;
}

enum status http_server_create(const struct http_server_params *params, struct http_server **out,
                               struct error *err)
{
    struct http_server *server = NEW(struct http_server);
    server->api = params->api;
    server->loop = params->api->loop;
    server->acceptors = alloc_zeroed(params->listener_count, sizeof *server->acceptors);
    enum status status = start(server, params, err);
    if (status != STATUS_OK) {
        http_server_destroy(server);
        return status;
    }
    *out = server;
    return STATUS_OK;
}

static void on_grace_over(struct timer *timer)
{
    CONTAINER_OF(timer, struct http_server, grace)->grace_over = true;
}

static void finish_calls(struct http_server *server)
{
    timer_init(&server->grace, server->loop, on_grace_over);
    timer_set(&server->grace, STOP_GRACE_NS);
    while (server->api->open_calls > 0 && !server->grace_over)
        loop_turn(server->loop);
    timer_free(&server->grace);
}

static void free_event(struct event *event)
{
    if (event)
        event_free(event);
}

void http_server_destroy(struct http_server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < server->acceptor_count; i++) {
        free_event(server->acceptors[i].readable);
        timer_free(&server->acceptors[i].pause);
    }
    finish_calls(server);

    connections_abandon(&server->connections);
    free_event(server->run);
    timer_free(&server->timeout);
    if (server->mhd)
        MHD_stop_daemon(server->mhd);
    connections_free(&server->connections);
    free(server->acceptors);
    free(server);
}
