/* One plan on its way through the device: the versions, kernels and memory that it holds. The
 * scheduler says when each stage happens, in the order declared here. */
#pragma once

#include "engine/buffers/version.h"
#include "engine/device/executor.h"
#include "engine/memory/memory_admission.h"
#include "engine/kernels/pipeline_cache.h"
#include "engine/execution/plan_cache.h"

/* A stored buffer that the plan reads. */
struct execution_input {
    struct version *version;
    struct waiter waiter;
    struct execution *execution;
};

/* Only run.c and run_commands.c look inside, but for the plan and the change. */
struct execution {
    struct engine *engine;
    struct account *account;
    struct waiter *owner;
    const char *namespace;
    uint64_t ttl_ns;
    enum durability durability;
    struct arena arena;
    struct shared_plan *shared; /* Held. */
    const struct plan *plan;    /* Its plan. */

    struct execution_input *inputs;
    struct version **outputs;
    bool *takes_over; /* For each memory: whether it gets its base's block, rather than a copy. */
    struct version **frees;
    /* NULL unless it writes or frees a durable buffer. Then all that it writes stays planned until
     * it is on disk, and what that replaces stays whole. */
    struct commit *change;
    struct kernel **kernels;
    struct prepacked *
        *prepacked_list; /* One for each of the plan's; NULL where scratch stands in. */
    size_t prepacked_tried;

    /* The host block starts with the constants, and then has these parts. */
    struct block host;
    struct {
        uint64_t params, statuses, returns, guards, end;
    } host_offsets;
    struct block scratch_block;
    struct extent scratch; /* The plan's, and then the params that do not fit push constants. */

    struct command *dispatches; /* Each step's, whole. */
    uint64_t dispatches_cut;
    bool opened;          /* Its first commands are cut. */
    size_t steps_reached; /* No later step has been cut, in any turn of a loop. */
    size_t next_step;
    uint32_t next_group;
    uint32_t *iterations;           /* Of each loop that is under way, by its status. */
    const struct plan_step *paused; /* The end of a loop that may be over. */
    bool started, sent;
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
MUST_USE enum status execution_create(struct engine *engine, struct account *account,
                                      const struct job_params *job,
                                      const struct plan_request *order, struct execution **out,
                                      struct error *err);
/* One that was never bound. Accepts NULL. */
void execution_discard(struct execution *execution);
uint64_t execution_host_bytes(const struct execution *execution);
/* The device memory that it takes if it can change buffers in place. */
uint64_t execution_least_bytes(const struct execution *execution);

/* Binds the names that it reads, gives new versions to those that it writes, and asks for its
 * kernels. Borrows the job, and `owner`, which is woken whenever a pending call should be repeated.
 */
void execution_bind(struct execution *execution, const struct job *job, struct waiter *owner);

/* Straight after binding: fills in the ration's sizes. */
void execution_describe_needs(const struct execution *execution,
                              struct memory_request *memory_request);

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
void execution_commit(struct execution *execution);
/* and this their old ones, but for any that it has overwritten. */
void execution_roll_back(struct execution *execution);

/* A bound run, once none of its slices is with the device. */
void execution_destroy(struct execution *execution);

/* Shared by the two files. The memories that a run writes are its outputs and then its scratch. */
struct execution_memory {
    const char *name;
    struct block *block;
    struct extent *contents;
    uint64_t size;
};

size_t execution_memory_count(const struct execution *execution);
struct execution_memory execution_memory(struct execution *execution, size_t index);

void execution_take_over_bases(struct execution *execution);

/* The version whose contents a memory must start with, or NULL. */
struct version *execution_memory_base(const struct execution *execution, size_t index);
