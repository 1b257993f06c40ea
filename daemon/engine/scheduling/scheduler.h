/* Decides what the device gets next.
 *
 * A job is ready once its kernels are built and the writers of its inputs have sent all their work;
 * it need not wait for that work to finish, so a chain of jobs keeps the device busy. Ready jobs
 * take turns (base/async/fair_queue.h), a slice at a time, and take their memory (rationing.h) at
 * their first. Little is sent ahead of the device, so that the rest can still be overtaken or
 * cancelled.
 */
#pragma once

#include "engine/jobs/job_record.h"

struct execution;

struct scheduler {
    struct executor *executor;
    struct pool *memory;
    struct job_list live;                    /* Every job that has not ended, oldest first. */
    TAILQ_HEAD(, sched_state) needs_recheck; /* Queued jobs for which something has changed. */
    struct fair_queue turns;
    struct memory_admission admission;
    struct job *claiming; /* It has a part of its memory, and keeps the turn until it has all. */
    size_t slices_in_flight;
    uint64_t cost_in_flight_ns;
    uint64_t heard_ns; /* When a slice last came back, or was sent to an idle device. */
    struct timer turn;
    struct timer patience;      /* Runs while a job starves. */
    struct waiter room_watch;   /* On the pool, while anything waits for memory. */
    struct wait_list want_room; /* Uploads. */
};

/* The scheduler must not move afterwards. */
void scheduler_init(struct scheduler *scheduler, struct loop *loop, struct executor *executor,
                    struct pool *memory);
/* When it is idle. Accepts a zeroed one. */
void scheduler_free(struct scheduler *scheduler);

/* Takes over the run, and binds it. Nothing starts before scheduler_advance. */
void scheduler_add(struct scheduler *scheduler, struct job *job, struct execution *execution);
void scheduler_advance(struct scheduler *scheduler);

/* What a job that has not ended is to write to the disk, or NULL. */
struct commit *scheduler_change_of(const struct job *job);

/* For the reason that job_stop_error gives. */
void scheduler_stop(struct scheduler *scheduler, struct job *job);
void scheduler_stop_all(struct scheduler *scheduler);

/* The memory that an upload wants. */
struct memory_claim {
    const struct backlogs *backlogs; /* Its namespace's, or NULL. */
    const struct account *account;
    uint64_t token;
    uint64_t sequence; /* Of the first job that was accepted after it. */
    uint64_t bytes;
    struct waiter *waiter;
};

/* If one of these returns false, the waiter is woken when any job ends or any memory is freed.
 *
 * True if taking the memory leaves enough for its token's earlier jobs. */
bool scheduler_await_room(struct scheduler *scheduler, const struct memory_claim *claim);
/* These two are for a claim that does not fit. True if no earlier job could make room for it. */
bool scheduler_await_device(struct scheduler *scheduler, const struct memory_claim *claim);
bool scheduler_await_quota(struct scheduler *scheduler, const struct memory_claim *claim);
