/* Tracks clients' connections. A connection is suspended while its request waits, and we watch for
 * its client hanging up, which libmicrohttpd does not do meanwhile. For the loop thread. */
#pragma once

#include <microhttpd.h>
#include <sys/queue.h>

#include "base/async/timer.h"
#include "http/auth/connection_limit.h"
#include "http/mhd.h"
#include "http/socket/linger.h"

/* The owner zeroes it, and fills in the first two members before connections_start. */
struct connections {
    struct loop *loop;
    struct credentials *credentials;

    LIST_HEAD(, connection) all;
    struct connection_limit limits;
    int hangup_fd; /* An epoll set that holds every connection. */
    struct event *hangup;
    struct timer rate_check;
    struct lingering lingering;
    /* The last closed connection's. GnuTLS still uses it for a moment after we hear of the
     * close. */
    struct certificate *last_certificate;
};

struct connection {
    struct connections *owner;
    struct mhd *instance;
    struct MHD_Connection *mhd;
    struct certificate *certificate; /* NULL without TLS. */
    struct connection_slot slot;     /* If none is taken, it was accepted only to be refused. */
    int fd;
    char *target; /* The latest request's URL. Freed with the connection. */
    bool unix_socket;
    uid_t peer; /* As in struct auth_request. */
    bool suspended;
    bool hung_up;     /* The client will send nothing more, and may have left. */
    bool abandoned;   /* To be closed at the next callback. */
    bool hurried;     /* The client hung up a while ago, so its request must answer now. */
    bool awaited;     /* We are waiting for the client to send. */
    uint64_t arrived; /* Bytes received since the last rate check. */
    struct timer half_close_timer;
    LIST_ENTRY(connection) link;
};

MUST_USE enum status connections_start(struct connections *connections, struct error *err);
/* Resumes them all, to be closed: libmicrohttpd cannot stop while one is suspended. */
void connections_abandon(struct connections *connections);
/* Once libmicrohttpd has stopped. Accepts a set that never started. */
void connections_free(struct connections *connections);

/* For MHD_OPTION_NOTIFY_CONNECTION, with the struct mhd as its context. */
void connection_notify(void *context, struct MHD_Connection *mhd, void **socket_context,
                       enum MHD_ConnectionNotificationCode code);
struct connection *connection_of(struct MHD_Connection *mhd);
const struct sockaddr *connection_peer(const struct connection *connection);

/* Says whether we are waiting for the client to send, and restarts its rate check. A client that
 * then sends too slowly is dropped; libmicrohttpd drops only one that sends nothing. */
void connection_expect(struct connection *connection, bool awaited);

/* Only from libmicrohttpd's callbacks for this connection. */
void connection_suspend(struct connection *connection);
/* Does nothing unless it is suspended. */
void connection_resume(struct connection *connection);
/* Call it whenever more of a body is awaited, so that an upload that was cut ends at once. */
void connection_await_body(struct connection *connection);
