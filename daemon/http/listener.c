/* A listening socket. */
#include "http/listener.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bool bind_and_listen(struct listener *listener)
{
    /* So that a restart need not wait for the last run's connections to time out. */
    int reuse = 1;
    struct address *address = &listener->address;
    return setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) == 0 &&
           bind(listener->fd, &address->any, address->size) == 0 &&
           listen(listener->fd, SOMAXCONN) == 0 &&
           getsockname(listener->fd, &address->any, &address->size) == 0;
}

enum status listener_open(const struct address *address, struct listener *out, struct error *err)
{
    if (address->any.sa_family == AF_UNIX)
        TRY(remove_stale_socket(address, err));

    struct listener listener = {.fd = new_socket(address), .address = *address};
    if (listener.fd >= 0 && bind_and_listen(&listener)) {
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

void listener_close(struct listener *listener)
{
    if (listener->address.any.sa_family == AF_UNIX)
        unlink(listener->address.local.sun_path);
    close(listener->fd);
}
