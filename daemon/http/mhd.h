/* An instance of libmicrohttpd, driven by the event loop. Each speaks either TLS or plain HTTP. */
#pragma once

#include <microhttpd.h>

#include "api/core/api.h"
#include "base/async/timer.h"
#include "http/socket/address.h"

struct connections;

/* The owner zeroes it, and fills in the first two members before mhd_start. */
struct mhd {
    struct connections *connections;
    bool tls;

    struct MHD_Daemon *mhd;
    struct event *run;    /* Its sockets are ready, or it has other work. */
    struct timer timeout; /* One of its connections may have been idle for too long. */
};

MUST_USE enum status mhd_start(struct mhd *instance, struct api *api, struct error *err);
/* Closes its connections, none of which may be suspended. Accepts one that never started. */
void mhd_stop(struct mhd *instance);

/* Takes over a socket that has just been accepted. */
void mhd_serve(struct mhd *instance, int fd, const struct address *peer);
/* Makes the instance run once the current callback has returned. */
void mhd_wake(struct mhd *instance);
