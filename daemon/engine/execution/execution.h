/* One plan on its way through the device: the versions, kernels and memory that it holds. The
 * scheduler says when each stage happens, in the order declared here. */
#pragma once

#include "engine/device/executor.h"
#include "engine/execution/plan_cache.h"
#include "engine/jobs/job_record.h"
#include "engine/kernels/pipeline_cache.h"

struct execution;

/* The parts that executions take their plans, kernels, versions and memory from. */
struct execution_env {
    const struct settings *settings;
    const struct caps *caps;
    struct plan_cache *plans;
    struct pipeline_cache *kernels;
    struct store *store;
    struct commit_queue *commits;
    struct pool *memory;      /* On the device: buffers and scratch. */
    struct pool *host_memory; /* For inline operands and returned values on their way. */
};

/* Some of a run's commands, which its sender frees with slice_free. */
struct slice {
    struct work work;
    struct arena arena;
    uint64_t dispatches;
    bool compiles;   /* It runs nothing, but has the driver finish compiling a kernel. */
    double progress; /* Of the run, once this is done. */
    bool pauses;     /* No more can be cut until this is done: then call execution_resume. */
    bool last;
    struct job *job; /* For the sender's use. */
};

/* Plans the program, and refuses one that could never fit in memory. It changes nothing, and these
 * three are for any thread. */
MUST_USE enum status execution_create(const struct execution_env *env, struct account *account,
                                      const struct job_params *job,
                                      const struct plan_request *request, struct execution **out,
                                      struct error *err);
/* One that was never bound. Accepts NULL. */
void execution_discard(struct execution *execution);
/* Returns NULL for a NULL execution, which is what a host job has. */
const struct shared_plan *execution_plan(const struct execution *execution);
uint64_t execution_host_bytes(const struct execution *execution);
/* The device memory that it takes if it can change buffers in place. */
uint64_t execution_least_bytes(const struct execution *execution);

/* Binds the names that it reads, gives new versions to those that it writes, and asks for its
 * kernels. Borrows the job, and `owner`, which is woken whenever a pending call should be repeated.
 */
void execution_bind(struct execution *execution, const struct job *job, struct waiter *owner);

/* The commit that it must submit to finish, or NULL if it changes no durable buffer. */
struct commit *execution_disk_commit(const struct execution *execution);

/* Straight after binding: fills in the ration's sizes. */
void execution_describe_needs(const struct execution *execution, struct memory_request *request);

/* STATUS_PENDING until every kernel is built. */
MUST_USE enum status execution_await_kernels(struct execution *execution, struct error *err);
/* STATUS_PENDING until every input's writer has sent all its work. */
MUST_USE enum status execution_await_inputs(struct execution *execution, struct error *err);

/* Takes all the memory that it needs. It keeps a part while STATUS_PENDING, and none on failure:
 * STATUS_QUOTA_EXCEEDED or STATUS_OUT_OF_MEMORY. */
MUST_USE enum status execution_claim(struct execution *execution, struct error *err);

/* Takes over the memory of the buffers that it changes in place. */
void execution_start(struct execution *execution);

/* The next commands, up to about PLAN_STEP_NS of them. */
struct slice *execution_cut_slice(struct execution *execution);
void slice_free(struct slice *slice);
/* For a slice that the device was running when it was lost: logs whose it was, and has the users'
 * kernels in it refused from now on. */
void slice_blame(const struct slice *slice, const struct execution *execution);

void execution_resume(struct execution *execution);

/* After the last slice is sent. Lets readers of its buffers follow it, unless it may yet fail. */
void execution_mark_sent(struct execution *execution);

/* After the last slice is done: checks the guards and statuses, and copies the returned values into
 * `arena`. */
MUST_USE enum status execution_collect(struct execution *execution, struct arena *arena,
                                       struct job_status *status, struct error *err);

/* These two are for when none of its slices is with the device. This gives the names their new
 * contents; */
void execution_publish(struct execution *execution);
/* and this their old ones, but for any that it has overwritten. */
void execution_roll_back(struct execution *execution);

/* A bound run, once none of its slices is with the device. */
void execution_destroy(struct execution *execution);
