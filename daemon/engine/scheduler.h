/* Decides which job the device gets next.
 *
 * A job is ready once its kernels are built and the writers of its inputs have sent all their work;
 * it need not wait for that work to finish, so a chain of jobs keeps the device busy. The oldest
 * ready job takes its memory and is sent in slices. Little is sent ahead of the device, so that the
 * rest can still be cancelled. */
#pragma once

#include "base/timer.h"
#include "engine/job_record.h"

struct scheduler {
    struct executor *executor;
    struct job_list live;    /* Every job that has not ended, oldest first. */
    struct job_list stirred; /* Queued jobs for which something has changed. */
    struct heap ready;
    struct job *current; /* Taking its memory, or with slices yet to send. */
    size_t compiling;    /* Jobs that wait for a kernel. */
    size_t slices_in_flight;
    uint64_t cost_in_flight_ns;
    struct timer turn;
    struct wait_list job_ended;
};

/* The scheduler must not move afterwards. */
void scheduler_init(struct scheduler *scheduler, struct loop *loop, struct executor *executor);
/* When it is idle. Accepts a zeroed one. */
void scheduler_free(struct scheduler *scheduler);

/* Takes over the run, and binds it. */
void scheduler_add(struct scheduler *scheduler, struct job *job, struct run *run);
void scheduler_cancel(struct scheduler *scheduler, struct job *job);
void scheduler_cancel_all(struct scheduler *scheduler);

/* True if every job accepted before `sequence` has ended; if not, the waiter is woken when any job
 * ends, which is when memory comes back. */
bool scheduler_await_earlier(struct scheduler *scheduler, uint64_t sequence, struct waiter *waiter);
