/* The process that an operator starts. It serves nothing itself: it keeps a child that does, and
 * starts another when that one fails. What was opened before it ran, such as the listening sockets,
 * outlasts every child. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/base/error.h"

/* What a child is told. */
struct child_state {
    uint64_t restarts; /* Children before it. */
    uint64_t delay_ns; /* To wait before it opens the device, since the last ones soon failed. */
    atomic_bool *ready;
};

struct supervisor_params {
    /* Runs in each child, and gives its exit status: 0 only if it was asked to stop. SIGTERM,
     * SIGINT and SIGHUP are passed on to it, and are blocked until supervisor_unblock_signals. */
    int (*serve)(void *context, const struct child_state *state);
    void *context;
    uint64_t stop_ns; /* A child that takes longer to stop is killed. */
};

/* Zeroed memory that all children have in common, for the life of the process. */
MUST_USE enum status supervisor_share(size_t size, void **out, struct error *err);

/* Returns an exit status once a child has stopped as asked, or the first has failed to get ready.
 * The process must have no other thread. */
int supervisor_run(const struct supervisor_params *params);

/* These two are for a child: once its handlers are in place, and once it can work. */
void supervisor_unblock_signals(void);
void supervisor_report_ready(const struct child_state *state);
