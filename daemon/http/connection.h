/* Clients' connections: suspending one while its request waits, and noticing that its client has
 * left, which libmicrohttpd does not while it is suspended. For the loop thread. */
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
    struct connection_limit connection_limit;
    int hangup_fd; /* An epoll set that holds every connection. */
    struct event *hangup;
    struct timer pace_check;
    struct lingering lingering;
    /* That of the last to close: GnuTLS needs it until the session ends, which is after we hear. */
    struct certificate *parting;
};

struct connection {
    struct connections *owner;
    struct mhd *instance;
    struct MHD_Connection *mhd;
    struct certificate *certificate; /* NULL without TLS. */
    struct connection_slot slot;     /* Without one, it was accepted only to be told so. */
    int fd;
    char *target; /* Of its latest request. Freed with the connection. */
    bool unix_socket;
    uid_t peer; /* As in a auth_request. */
    bool suspended;
    bool hung_up;     /* The client will send nothing more, and may have left. */
    bool abandoned;   /* To be closed at the next callback. */
    bool hurried;     /* It has hung up and waited long enough: its request is to answer now. */
    bool awaited;     /* We wait for the client to send something, */
    uint64_t arrived; /* and this much has come since its pace was last checked. */
    struct timer patience;
    LIST_ENTRY(connection) link;
};

MUST_USE enum status connections_start(struct connections *connections, struct error *err);
/* Resumes them all, to be closed: libmicrohttpd cannot stop while one is suspended. */
void connections_abandon(struct connections *connections);
/* Once libmicrohttpd has stopped. Accepts a set that never started. */
void connections_free(struct connections *connections);

/* For MHD_OPTION_NOTIFY_CONNECTION, with the struct library as its context. */
void connection_notify(void *context, struct MHD_Connection *mhd, void **socket_context,
                       enum MHD_ConnectionNotificationCode code);
struct connection *connection_of(struct MHD_Connection *mhd);
const struct sockaddr *connection_peer(const struct connection *connection);

/* Says whether it is the client's turn to send, and gives it a fresh start. One that then only
 * trickles is dropped; libmicrohttpd drops only one that is silent. */
void connection_expect(struct connection *connection, bool awaited);

/* Only from libmicrohttpd's callbacks for this connection. */
void connection_suspend(struct connection *connection);
/* Does nothing unless it is suspended. */
void connection_resume(struct connection *connection);
/* Call it whenever more of a body is awaited, so that an upload that was cut ends at once. */
void connection_await_body(struct connection *connection);
/* Call it when replying to a client that may still be sending. */
void connection_linger(struct connection *connection);
