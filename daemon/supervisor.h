/* The supervisor is the process that an operator starts. It serves nothing itself: it runs a child
 * that does, and starts another when that one fails. Whatever was opened before it ran, such as the
 * listening sockets, outlives every child. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/base/error.h"

/* What the supervisor tells each child. */
struct child_state {
    uint64_t restarts; /* How many children came before this one. */
    uint64_t delay_ns; /* The backoff: how long to wait before opening the device. */
    atomic_bool *ready;
};

struct supervisor_params {
    /* Runs in each child and returns its exit status, which is 0 only if it was asked to stop.
     * SIGTERM, SIGINT and SIGHUP are forwarded, and blocked until supervisor_unblock_signals. */
    int (*serve)(void *context, const struct child_state *state);
    void *context;
    uint64_t stop_ns; /* A child that takes longer to stop is killed. */
};

/* Maps zeroed memory that all the children share, for the life of the process. */
MUST_USE enum status supervisor_share(size_t size, void **out, struct error *err);

/* Returns an exit status once a child has stopped as asked, or the first has failed to get ready.
 * The process must have no other thread. */
int supervisor_run(const struct supervisor_params *params);

/* A child calls the first once its signal handlers are in place, and the second once it can
 * work. */
void supervisor_unblock_signals(void);
void supervisor_report_ready(const struct child_state *state);
