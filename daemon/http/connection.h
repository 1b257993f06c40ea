/* Clients' connections: suspending one while its request waits, and noticing that its client has
 * left, which libmicrohttpd does not while it is suspended. For the loop thread. */
#pragma once

#include <microhttpd.h>
#include <sys/queue.h>

#include "base/timer.h"
#include "http/linger.h"
#include "proto/error.h"

/* The owner zeroes it, and fills in the first three members before connections_start. */
struct connections {
    struct loop *loop;
    struct event *run; /* Has libmicrohttpd run. */
    uint64_t limit;

    LIST_HEAD(, connection) all;
    uint64_t count;
    int hangup_fd; /* An epoll set that holds every connection. */
    struct event *hangup;
    struct lingering lingering;
};

struct connection {
    struct connections *owner;
    struct MHD_Connection *mhd;
    int fd;
    char *target; /* Of its latest request. Freed with the connection. */
    bool unix_socket;
    bool over_limit; /* Accepted only to be told so. */
    bool suspended;
    bool hung_up;   /* The client will send nothing more, and may have left. */
    bool abandoned; /* To be closed at the next callback. */
    bool hurried;   /* It has hung up and waited long enough: its request is to answer now. */
    struct timer patience;
    LIST_ENTRY(connection) link;
};

MUST_USE enum status connections_start(struct connections *connections, struct error *err);
/* Resumes them all, to be closed: libmicrohttpd cannot stop while one is suspended. */
void connections_abandon(struct connections *connections);
/* Once libmicrohttpd has stopped. Accepts a set that never started. */
void connections_free(struct connections *connections);

/* For MHD_OPTION_NOTIFY_CONNECTION, with the set as its context. */
void connection_notify(void *context, struct MHD_Connection *mhd, void **socket_context,
                       enum MHD_ConnectionNotificationCode code);
struct connection *connection_of(struct MHD_Connection *mhd);

/* Only from libmicrohttpd's callbacks for this connection. */
void connection_suspend(struct connection *connection);
/* Does nothing unless it is suspended. */
void connection_resume(struct connection *connection);
/* Call it whenever more of a body is awaited, so that an upload that was cut ends at once. */
void connection_await_body(struct connection *connection);
/* Call it when replying to a client that may still be sending. */
void connection_linger(struct connection *connection);
