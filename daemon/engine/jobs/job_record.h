/* A job, as the engine's own files see it. */
#pragma once

#include <stdatomic.h>

#include "base/async/fair_queue.h"
#include "base/async/timer.h"
#include "engine/jobs/job.h"
#include "engine/namespace/namespace.h"

/* Where a job comes from. */
struct job_origin {
    struct namespace *space;
    struct account *account;
    struct principal principal;
};

/* Embedded in whatever runs a job: the scheduler, or the runner of host jobs. */
struct job_runner {
    void (*stop)(struct job *job); /* Ends it soon, with the error that job_stop_error gives. */
};

struct job {
    struct job_table *table;
    struct job_runner *runner; /* Set by the runner when it takes the job. */
    struct job_status status;
    struct arena arena; /* All that `status` points to. */
    struct namespace *space;
    struct account *account;
    struct principal principal;
    struct flow *flow; /* Its principal's at the device, or NULL. Held for as long as the job is. */
    struct evictable evictable; /* Once it has ended. */
    uint64_t sequence;          /* The order of acceptance. */
    bool unlisted;
    size_t refcount; /* The engine is one, until the job ends. */
    struct wait_list waiters;
    uint64_t accepted_ns;
    uint64_t host_bytes; /* That it counts against the queue's limit until it ends. */
    uint64_t timeout_ns;
    struct timer deadline; /* Zeroed without a timeout. */
    bool capped;           /* The deadline is the daemon's limit, not the job's own timeout. */
    bool timed_out;
    _Atomic double progress;
    /* In the list of the scheduler or of the routines, and once ended in that of the history. */
    TAILQ_ENTRY(job) link;
    TAILQ_ENTRY(job) namespace_link, live_link;

    struct sched_state *sched; /* The scheduler's, until a job with a program ends. */

    /* The routines', for a job with a routine. */
    struct host_job *host_job;
    atomic_bool stop_requested;
};

/* What a job takes of the host's memory, besides its run. */
uint64_t job_host_bytes(const struct job_params *params);

/* Queued, and held by the engine and the caller. The plan is NULL for a routine. */
struct job *job_create(struct job_table *table, const struct job_origin *origin,
                       const struct job_params *params, const struct plan *plan,
                       uint64_t host_bytes, uint64_t now_ns);

struct job *job_ref(struct job *job);

/* From JOB_QUEUED to JOB_RUNNING. */
void job_begin(struct job *job);

/* Keeps a copy, unless the job has an error already. */
void job_note_error(struct job *job, const struct error *err);

/* Ends the job as done if `err` is NULL. Wakes its waiters and drops the engine's hold, so take it
 * off its list first. */
void job_end(struct job *job, const struct error *err);

/* What a job that was cancelled or ran out of time ends with. */
struct error job_stop_error(const struct job *job);
