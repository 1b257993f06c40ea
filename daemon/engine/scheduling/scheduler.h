/* Decides what the device gets next.
 *
 * A job is ready once its kernels are built and the writers of its inputs have sent all their work.
 * It need not wait for that work to finish, so a chain of jobs keeps the device busy. Ready jobs
 * wait in a fair queue and are sent one slice at a time, taking their memory before the first.
 * Little is sent ahead of the device, so that the rest can still be overtaken or cancelled. */
#pragma once

#include "engine/device/health.h"
#include "engine/jobs/job_record.h"
#include "engine/memory/pool.h"

struct execution;

struct scheduler {
    struct job_runner runner;
    struct executor *executor;
    struct pool *memory;
    const struct health *health;
    struct job_list live;                    /* Every job that has not ended, oldest first. */
    TAILQ_HEAD(, sched_state) needs_recheck; /* Queued jobs for which something has changed. */
    struct fair_queue ready;
    struct memory_admission admission;
    struct job *claiming; /* The job that has part of its memory and waits for more, or NULL. */
    size_t slices_in_flight;
    uint64_t cost_in_flight_ns;
    uint64_t last_progress_ns; /* When a slice last came back, or was sent to an idle device. */
    struct timer advance_timer;
    struct timer starvation_timer;   /* Runs while a job starves. */
    struct waiter room_watch;        /* On the pool, while anything waits for memory. */
    struct wait_list memory_waiters; /* Uploads that wait for memory. */
};

/* The scheduler must not move afterwards. */
void scheduler_init(struct scheduler *scheduler, struct loop *loop, struct executor *executor,
                    struct pool *memory, const struct health *health);
/* Call this once every job has ended. */
void scheduler_free(struct scheduler *scheduler);

/* Takes over the execution, and binds it. Nothing starts before scheduler_advance. */
void scheduler_add(struct scheduler *scheduler, struct job *job, struct execution *execution);
void scheduler_advance(struct scheduler *scheduler);

/* Cancels every job. A single job is cancelled with job_cancel. */
void scheduler_stop_all(struct scheduler *scheduler);

/* Returns STATUS_PENDING, and wakes the waiter when any job ends or any memory is freed. */
MUST_USE enum status scheduler_await_memory(struct scheduler *scheduler, struct waiter *waiter);
