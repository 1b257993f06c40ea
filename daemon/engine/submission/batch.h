/* Getting jobs into the queue: one or many, all of them or none.
 *
 * Planning can be slow, so it is a step of its own that any thread may take. Accepting then checks
 * that the buffers are still as the plans assume, and plans again if they are not. */
#pragma once

#include "engine/jobs/job.h"

struct batch;
struct module;

/* Everything is borrowed until batch_free. */
struct batch_params {
    const char *namespace;
    const char *kernel_namespace;  /* Of its users' kernels; NULL for the same. */
    const struct job_params *jobs; /* All of one account. */
    size_t count;
    const struct principal *principal; /* NULL for the namespace, with no token. */
    uint64_t max_returned_elements;    /* By all of them together. */
    bool readonly;                     /* Its jobs may write only temporaries. */
    bool named_kernels_only;           /* They may not bring source of their own. */
    bool explain;                      /* It is not to be accepted, only looked at. */
};

/* From any thread. Takes over the jobs' routines. A fault in a job shows in batch_check. */
struct batch *batch_plan(struct engine *engine, const struct batch_params *params);

/* A batch with users' kernels in it is not planned until they are built. This gives STATUS_PENDING
 * until then, and must succeed in the same turn of the loop as batch_check. */
MUST_USE enum status batch_await_kernels(struct batch *batch, struct waiter *waiter,
                                         struct error *err);
/* Whether the plans are made, and still fit the store. If not, batch_finish_plans, from any thread,
 * spares batch_check the work. */
bool batch_is_planned(const struct batch *batch);
void batch_finish_plans(struct batch *batch);

/* Whether the batch is sound, as things stand. *blamed is the index of the job at fault, or
 * SIZE_MAX. */
MUST_USE enum status batch_check(struct batch *batch, size_t *blamed, struct error *err);

/* The module whose failure batch_check has reported as `err`, or NULL. */
const struct module *batch_faulty_module(const struct batch *batch, const struct error *err);

/* Once it is checked: a job's plan, or NULL for a routine. */
const struct plan *batch_job_plan(const struct batch *batch, size_t index);
/* And how many elements its jobs return, together. */
uint64_t batch_returned_elements(const struct batch *batch);

/* Straight after batch_check: binds the jobs' names and queues them, unless the queue is full. The
 * caller holds each of `out` until job_release. */
MUST_USE enum status batch_accept(struct batch *batch, struct job **out, struct error *err);

/* Accepts NULL. */
void batch_free(struct batch *batch);

/* All of that for one job, which has no `run` op and may return any number of elements. */
MUST_USE enum status batch_submit_one(struct engine *engine, const char *namespace,
                                      const struct job_params *params, struct job **out,
                                      struct error *err);
