/* One plan on its way through the device: the versions, kernels and memory that it holds. The
 * scheduler says when each stage happens, in the order declared here. */
#pragma once

#include "engine/buffers/version.h"
#include "engine/device/executor.h"
#include "engine/jobs/memory_admission.h"
#include "engine/kernels/pipeline_cache.h"
#include "engine/submission/plan_cache.h"

/* A stored buffer that the plan reads. */
struct run_input {
    struct version *version;
    struct waiter waiter;
    struct run *run;
};

/* Only run.c and run_commands.c look inside, but for the plan and the change. */
struct run {
    struct engine *engine;
    struct account *account;
    struct waiter *owner;
    const char *namespace;
    uint64_t ttl_ns;
    enum keeping keeping;
    struct arena arena;
    struct shared_plan *shared; /* Held. */
    const struct plan *plan;    /* Its plan. */

    struct run_input *inputs;
    struct version **outputs;
    bool *takes_over; /* For each memory: whether it gets its base's block, rather than a copy. */
    struct version **frees;
    /* NULL unless it writes or frees a durable buffer. Then all that it writes stays planned until
     * it is on disk, and what that replaces stays whole. */
    struct change *change;
    struct kernel **kernels;
    struct form **forms; /* One for each of the plan's; NULL where scratch stands in. */
    size_t forms_tried;

    /* The host block starts with the constants, and then has these parts. */
    struct block host;
    struct {
        uint64_t params, statuses, returns, guards, end;
    } host_offsets;
    struct block scratch_block;
    struct extent scratch; /* The plan's, and then the params that do not fit push constants. */

    struct command *dispatches; /* Each step's, whole. */
    double dispatch_count;      /* After cutting, with every loop run to its limit. */
    uint64_t dispatches_cut;
    bool opened;          /* Its first commands are cut. */
    size_t steps_reached; /* No later step has been cut, in any turn of a loop. */
    size_t next_step;
    uint32_t next_group;
    uint32_t *turns;                /* Of each loop that is under way, by its status. */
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
    bool pauses;     /* No more can be cut until this is done: then call run_resume. */
    bool last;
    struct job *job; /* For the sender's use. */
};

/* Plans the program, and refuses one that could never fit in memory. It changes nothing, and these
 * three are for any thread. */
MUST_USE enum status run_create(struct engine *engine, struct account *account,
                                const struct job_params *job, const struct plan_order *order,
                                struct run **out, struct error *err);
/* One that was never bound. Accepts NULL. */
void run_discard(struct run *run);
uint64_t run_host_bytes(const struct run *run);
/* The device memory that it takes if it can change buffers in place. */
uint64_t run_least_bytes(const struct run *run);

/* Binds the names that it reads, gives new versions to those that it writes, and asks for its
 * kernels. Borrows the job, and `owner`, which is woken whenever a pending call should be repeated.
 */
void run_bind(struct run *run, const struct job *job, struct waiter *owner);

/* Straight after binding: fills in the ration's sizes. */
void run_describe_needs(const struct run *run, struct ration *ration);

/* STATUS_PENDING until every kernel is built. */
MUST_USE enum status run_await_kernels(struct run *run, struct error *err);
/* STATUS_PENDING until every input's writer has sent all its work. */
MUST_USE enum status run_await_inputs(struct run *run, struct error *err);

/* Takes all the memory that it needs. It keeps a part while STATUS_PENDING, and none on failure:
 * STATUS_QUOTA_EXCEEDED or STATUS_OUT_OF_MEMORY. */
MUST_USE enum status run_claim(struct run *run, struct error *err);

/* Takes over the memory of the buffers that it changes in place. */
void run_start(struct run *run);

/* The next commands, up to about PLAN_STEP_NS of them. */
struct slice *run_cut_slice(struct run *run);
void slice_free(struct slice *slice);
/* For a slice that the device was running when it was lost: logs whose it was, and has the users'
 * kernels in it refused from now on. */
void slice_blame(const struct slice *slice, const struct run *run);

void run_resume(struct run *run);

/* After the last slice is sent. Lets readers of its buffers follow it, unless it may yet fail. */
void run_mark_sent(struct run *run);

/* After the last slice is done: checks the guards and statuses, and copies the returned values into
 * `arena`. */
MUST_USE enum status run_collect(struct run *run, struct arena *arena, struct job_status *status,
                                 struct error *err);

/* These two are for when none of its slices is with the device. This gives the names their new
 * contents; */
void run_commit(struct run *run);
/* and this their old ones, but for any that it has overwritten. */
void run_roll_back(struct run *run);

/* A bound run, once none of its slices is with the device. */
void run_destroy(struct run *run);

/* Shared by the two files. The memories that a run writes are its outputs and then its scratch. */
struct run_memory {
    const char *name;
    struct block *block;
    struct extent *contents;
    uint64_t size;
};

size_t run_memory_count(const struct run *run);
struct run_memory run_memory(struct run *run, size_t index);

void run_take_over_bases(struct run *run);

/* The version whose contents a memory must start with, or NULL. */
struct version *run_memory_base(const struct run *run, size_t index);
