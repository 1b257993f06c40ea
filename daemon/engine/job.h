/* Jobs: accepting one, following it and reading what it gave. */
#pragma once

#include "base/waiter.h"
#include "engine/engine.h"
#include "plan/plan.h"

struct job;

enum { JOB_ID_SIZE = 40 };

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED };

/* A job that is not a plan but a function, such as a benchmark, which submits jobs of its own.
 * Routines run one at a time, each on a thread of its own. */
struct routine {
    /* Reaches the engine only through the loop, and returns soon after job_stop_requested. */
    enum status (*run)(struct routine *routine, struct engine *engine, struct job *job,
                       struct error *err);
    /* On the loop thread, when the job is forgotten or was refused. */
    void (*destroy)(struct routine *routine);
};

/* Nothing is borrowed past the call. */
struct job_params {
    const char *namespace;
    const char *label;             /* May be NULL. */
    const struct program *program; /* One of these two. */
    struct routine *routine;       /* The engine owns it, even if the job is refused. */
    plan_function *planner;        /* Of the program; NULL for plan_build. */
    uint64_t max_returned_elements;
    bool base64;   /* How the author wants outputs encoded; the engine only remembers it. */
    bool unlisted; /* A routine's own job: has no place in the queue's cap, counts or history. */
};

struct job_output {
    const char *name;
    struct tensor tensor;
};

/* What there is to know of a job. Once it has ended, none of this changes, and any thread that
 * the job is held for may read it. */
struct job_status {
    char id[JOB_ID_SIZE];
    const char *label;
    bool base64;
    enum job_state state;
    struct error error;               /* With JOB_FAILED and JOB_CANCELLED. */
    const struct job_output *outputs; /* With JOB_DONE. */
    size_t output_count;
    const struct routine *routine;
    const char *const *kernels; /* The names of those that it runs. */
    size_t kernel_count;
    uint64_t dispatches;
    bool repeats;        /* It is done, and had a loop. */
    uint64_t iterations; /* The turns of its outermost loops, together. */
    uint64_t queue_ns, compile_ns, gpu_ns, total_ns;
};

/* Checks the job, binds its names and queues it; a refusal changes nothing. The caller holds *out
 * until job_release. */
MUST_USE enum status job_submit(struct engine *engine, const struct job_params *params,
                                struct job **out, struct error *err);

/* Checks and plans a program as job_submit would, and does nothing else. */
MUST_USE enum status job_explain(struct engine *engine, const struct job_params *params,
                                 struct arena *arena, struct plan *out, struct error *err);

/* The caller holds *out. STATUS_EXPIRED for an id that was once valid, as far as can be told. */
MUST_USE enum status job_find(struct engine *engine, const char *namespace, const char *id,
                              struct job **out, struct error *err);

/* Letting go of a job does not cancel it. Accepts NULL. */
void job_release(struct job *job);

/* Valid while the job is held. */
const struct job_status *job_status(const struct job *job);
/* From 0 to 1. */
double job_progress(const struct job *job);

/* True if the job has ended; if not, the waiter is woken when it does. */
bool job_await(struct job *job, struct waiter *waiter);

/* A queued job ends at once, and a running one when its work in flight has. An ended job stays as
 * it is. */
void job_cancel(struct job *job);

/* For a routine, on its own thread. */
bool job_stop_requested(const struct job *job);
void job_report_progress(struct job *job, double progress);
