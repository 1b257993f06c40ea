/* Starts libmicrohttpd, and runs it whenever its epoll set or its timeout asks. */
#include "http/mhd.h"

#include <event2/event.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "http/connection.h"
#include "http/exchange.h"

enum {
    /* The library clears this for every request, and reads a body in pieces of about half of it:
     * more would slow small requests, and less would slow uploads. */
    POOL_BYTES = 128 * 1024,
    /* This many connections over the limit are told why they are refused. Any more are closed. */
    SPARE_CONNECTIONS = 64,
};

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

static void run(struct mhd *instance)
{
    MHD_run(instance->mhd);
    timer_clear(&instance->timeout);

    /* A delay of at least 1 ns lets the loop look at its other sockets first. */
    MHD_UNSIGNED_LONG_LONG ms;
    if (MHD_get_timeout(instance->mhd, &ms) == MHD_YES)
        timer_set(&instance->timeout, ms * NS_PER_MS + 1);
}

static void on_run(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    run(context);
}

static void on_timeout(struct timer *timer)
{
    run(CONTAINER_OF(timer, struct mhd, timeout));
}

/* The API decodes the target. If the library did too, it would refuse %00 in words of its own. */
static size_t leave_escaped(void *context, struct MHD_Connection *mhd, char *text)
{
    (void)context, (void)mhd;
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(struct mhd *instance, struct api *api)
{
    const struct settings *settings = api->settings;
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
    struct MHD_OptionItem tls[4] = {{.option = MHD_OPTION_END}};
    if (instance->tls) {
        /* libmicrohttpd needs a certificate to start, though each connection gets the latest. */
        const struct certificate *certificate = instance->connections->credentials->certificate;
        flags |= MHD_USE_TLS;
        tls[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, certificate->chain};
        tls[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, certificate->key};
        tls[2] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)TLS_PRIORITIES};
    }
    /* clang-format off */
    return MHD_start_daemon(
        flags, 0, NULL, NULL, exchange_step, api,
        MHD_OPTION_URI_LOG_CALLBACK, exchange_note_target, NULL,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, connection_notify, instance,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)POOL_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(settings->max_connections + SPARE_CONNECTIONS),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)settings->idle_timeout,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    /* clang-format on */
}

enum status mhd_start(struct mhd *instance, struct api *api, struct error *err)
{
    instance->mhd = start_daemon(instance, api);
    if (!instance->mhd)
        return error_set(err, STATUS_INTERNAL, "cannot start libmicrohttpd %s%s", MHD_get_version(),
                         instance->tls ? " with TLS" : "");

    struct loop *loop = instance->connections->loop;
    int fd = MHD_get_daemon_info(instance->mhd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    instance->run = event_new(loop_events(loop), fd, EV_READ | EV_PERSIST, on_run, instance);
    timer_init(&instance->timeout, loop, on_timeout);
    if (!instance->run || event_add(instance->run, NULL) != 0)
        return error_set(err, STATUS_INTERNAL, "cannot add libmicrohttpd to the event loop");
    return STATUS_OK;
}

void mhd_stop(struct mhd *instance)
{
    if (instance->run)
        event_free(instance->run);
    timer_free(&instance->timeout);
    if (instance->mhd)
        MHD_stop_daemon(instance->mhd);
}

void mhd_serve(struct mhd *instance, int fd, const struct address *peer)
{
    /* libmicrohttpd closes the socket if it refuses it. */
    MHD_add_connection(instance->mhd, fd, &peer->any, peer->size);
    mhd_wake(instance);
}

void mhd_wake(struct mhd *instance)
{
    event_active(instance->run, EV_READ, 0);
}
