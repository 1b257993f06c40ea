/* An instance of libmicrohttpd, driven by the loop. One speaks either TLS or plain HTTP. */
#pragma once

#include <microhttpd.h>

#include "api/core/api.h"
#include "base/async/timer.h"
#include "http/address.h"

struct connections;

/* The owner zeroes it, and fills in the first two members before library_start. */
struct library {
    struct connections *connections;
    bool tls;

    struct MHD_Daemon *mhd;
    struct event *run;    /* Its sockets are ready, or it has other work. */
    struct timer timeout; /* One of its connections may have been idle for too long. */
};

MUST_USE enum status library_start(struct library *library, struct api *api, struct error *err);
/* Closes its connections, none of which may be suspended. Accepts one that never started. */
void library_stop(struct library *library);

/* Takes over a socket that has just been accepted. */
void library_serve(struct library *library, int fd, const struct address *peer);
/* Has it run once the current callback has returned. */
void library_wake(struct library *library);
