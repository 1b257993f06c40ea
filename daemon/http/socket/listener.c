/* Binds and configures listening sockets. */
#include "http/socket/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/numeric.h"

enum { MAX_KEEPALIVE_SECONDS = 32767, KEEPALIVE_PROBES = 4, MS_PER_SECOND = 1000 };

static int new_socket(const struct address *address)
{
    return socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool nobody_listens(const struct address *address)
{
    int probe = new_socket(address);
    if (probe < 0)
        return false;
    bool refused = connect(probe, &address->any, address->size) != 0 && errno == ECONNREFUSED;
    close(probe);
    return refused;
}

/* A daemon that was killed leaves its socket's file behind. */
static enum status remove_stale_socket(const struct address *address, struct error *err)
{
    const char *path = address->local.sun_path;
    struct stat file;
    if (lstat(path, &file) != 0)
        return STATUS_OK;
    if (!S_ISSOCK(file.st_mode))
        return error_set(err, STATUS_CONFLICT,
                         "cannot listen on unix:%s: that file is not a socket; move it, or give "
                         "--listen another path",
                         path);
    if (nobody_listens(address))
        unlink(path);
    return STATUS_OK;
}

static bool set_option(int fd, int level, int option, uint64_t value)
{
    return setsockopt(fd, level, option, &(int){(int)value}, sizeof(int)) == 0;
}

/* TCP keepalive detects a client that has vanished while its request waits, within about twice the
 * idle timeout. Accepted sockets inherit these options. */
static bool enable_keepalive(int fd, uint64_t idle_seconds)
{
    uint64_t seconds = min_u64(idle_seconds, MAX_KEEPALIVE_SECONDS);
    return set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true) &&
           set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, seconds) &&
           set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, max_u64(seconds / KEEPALIVE_PROBES, 1)) &&
           set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 2 * idle_seconds * MS_PER_SECOND);
}

/* This runs between bind and listen, when nobody can connect yet. */
static bool prepare(const struct listener *listener, const struct settings *settings)
{
    const struct address *address = &listener->address;
    return address->any.sa_family == AF_UNIX
               ? chmod(address->local.sun_path, settings->socket_mode) == 0
               : enable_keepalive(listener->fd, settings->idle_timeout);
}

static bool bind_and_listen(struct listener *listener, const struct settings *settings)
{
    /* With SO_REUSEADDR, a restart need not wait for the last run's connections to time out. */
    struct address *address = &listener->address;
    return set_option(listener->fd, SOL_SOCKET, SO_REUSEADDR, true) &&
           bind(listener->fd, &address->any, address->size) == 0 && prepare(listener, settings) &&
           listen(listener->fd, SOMAXCONN) == 0 &&
           getsockname(listener->fd, &address->any, &address->size) == 0;
}

enum status listener_open(const struct address *address, const struct settings *settings,
                          struct listener *out, struct error *err)
{
    if (address->any.sa_family == AF_UNIX)
        TRY(remove_stale_socket(address, err));

    struct listener listener = {.fd = new_socket(address),
                                .address = *address,
                                .tls = settings->tls_cert && address->any.sa_family != AF_UNIX};
    if (listener.fd >= 0 && bind_and_listen(&listener, settings)) {
        *out = listener;
        return STATUS_OK;
    }
    int cause = errno;
    if (listener.fd >= 0)
        close(listener.fd);
    return error_set(err, STATUS_UNAVAILABLE, "cannot listen on %s: %s; %s",
                     address_text(address).chars, strerror(cause),
                     cause == EADDRINUSE
                         ? "stop the program that has it, or give --listen another address"
                         : "give --listen another address");
}

void listener_announce(const struct listener *listener)
{
    const struct address *address = &listener->address;
    const char *scheme = listener->tls ? "https://" : "http://";
    if (address_is_exposed(address) && !listener->tls)
        log_write(LOG_WARNING,
                  "tokens and data reach %s unencrypted; give --tls-cert and --tls-key, unless "
                  "the network is private",
                  address_text(address).chars);
    log_write(LOG_INFO, "listening on %s%s", address->any.sa_family == AF_UNIX ? "" : scheme,
              address_text(address).chars);
}

void listener_close(struct listener *listener)
{
    if (listener->address.any.sa_family == AF_UNIX)
        unlink(listener->address.local.sun_path);
    close(listener->fd);
}
