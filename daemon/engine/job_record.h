/* A job, as the engine's own files see it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "base/heap.h"
#include "engine/job.h"

TAILQ_HEAD(job_list, job);

struct job {
    struct engine *engine;
    struct job_status status;
    struct arena arena; /* All that `status` points to. */
    const char *namespace;
    uint64_t sequence; /* The order of acceptance. */
    bool unlisted;
    size_t holders; /* The engine is one, until the job ends. */
    struct wait_list waiters;
    uint64_t accepted_ns;
    _Atomic double progress;
    /* In the list of the scheduler or of the routines, and once ended in that of the history. */
    TAILQ_ENTRY(job) link;

    /* The scheduler's, for a job with a program. */
    struct run *run;
    struct waiter waiter;
    struct heap_node ready_node;
    TAILQ_ENTRY(job) stirred_link;
    bool stirred;
    bool compiling;
    size_t slices_in_flight;

    /* The routines', for a job with a routine. */
    struct routine *routine;
    atomic_bool stop_requested;
};

struct job *job_hold(struct job *job);

/* From JOB_QUEUED to JOB_RUNNING. */
void job_begin(struct job *job);

/* Ends the job as done if `err` is NULL. Wakes its waiters and drops the engine's hold, so take it
 * off its list first. */
void job_end(struct job *job, const struct error *err);

/* What a cancelled job ends with. */
struct error job_cancellation(const struct job *job);
