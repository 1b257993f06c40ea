/* Accepts connections itself, so that two instances of libmicrohttpd can serve every listener: one
 * with TLS, and one without. */
#include "http/server.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "http/connection.h"

/* How long a stop waits for replies that are under way. */
#define STOP_GRACE_NS (2 * NS_PER_SECOND)

/* How long a listener rests when descriptors or memory have run out. */
#define ACCEPT_PAUSE_NS (250 * NS_PER_MS)

struct acceptor {
    struct mhd *instance;
    struct event *readable;
    struct timer pause;
};

struct http_server {
    struct api *api;
    struct mhd plain, secure;
    struct connections connections;
    struct acceptor *acceptors;
    size_t acceptor_count;
    struct timer grace;
    bool grace_over;
};

static void on_acceptable(evutil_socket_t listening, short what, void *context)
{
    (void)what;
    struct acceptor *acceptor = context;
    struct address peer = {0};
    peer.size = sizeof peer.local;
    int fd = accept4(listening, &peer.any, &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        mhd_serve(acceptor->instance, fd, &peer);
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
    struct mhd *instance = listener->tls ? &server->secure : &server->plain;
    if (!instance->mhd) {
        *instance = (struct mhd){.connections = &server->connections, .tls = listener->tls};
        TRY(mhd_start(instance, server->api, err));
    }
    struct acceptor *acceptor = &server->acceptors[server->acceptor_count++];
    acceptor->instance = instance;
    acceptor->readable = event_new(loop_events(server->api->loop), listener->fd,
                                   EV_READ | EV_PERSIST, on_acceptable, acceptor);
    timer_init(&acceptor->pause, server->api->loop, on_pause_over);
    if (!acceptor->readable || event_add(acceptor->readable, NULL) != 0)
        return error_set(err, STATUS_INTERNAL, "cannot watch %s",
                         address_text(&listener->address).chars);
    return STATUS_OK;
}

enum status http_server_create(const struct http_server_params *params, struct http_server **out,
                               struct error *err)
{
    struct http_server *server = NEW(struct http_server);
    server->api = params->api;
    server->connections.loop = params->api->loop;
    server->connections.credentials = params->credentials;
    server->acceptors = alloc_zeroed(params->listener_count, sizeof *server->acceptors);
    enum status status = connections_start(&server->connections, err);
    for (size_t i = 0; i < params->listener_count && status == STATUS_OK; i++)
        status = start_accepting(server, &params->listeners[i], err);
    if (status == STATUS_OK)
        *out = server;
    else
        http_server_destroy(server);
    return status;
}

static void on_grace_over(struct timer *timer)
{
    CONTAINER_OF(timer, struct http_server, grace)->grace_over = true;
}

static void finish_requests(struct http_server *server)
{
    timer_init(&server->grace, server->api->loop, on_grace_over);
    timer_set(&server->grace, STOP_GRACE_NS);
    while (server->api->open_requests > 0 && !server->grace_over)
        loop_turn(server->api->loop);
    timer_free(&server->grace);
}

void http_server_destroy(struct http_server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < server->acceptor_count; i++) {
        if (server->acceptors[i].readable)
            event_free(server->acceptors[i].readable);
        timer_free(&server->acceptors[i].pause);
    }
    finish_requests(server);

    connections_abandon(&server->connections);
    mhd_stop(&server->plain);
    mhd_stop(&server->secure);
    connections_free(&server->connections);
    free(server->acceptors);
    free(server);
}
