/* The inside of an execution, for the files of this folder only. */
#pragma once

#include "engine/durable/commit_queue.h"
#include "engine/execution/execution.h"

/* A stored buffer that the plan reads. */
struct execution_input {
    struct version *version;
    struct waiter waiter;
    struct execution *execution;
};

struct execution {
    const struct execution_env *env;
    struct account *account;
    struct waiter *owner;
    const char *namespace;
    uint64_t ttl_ns;
    enum durability durability;
    struct job_bindings *bindings; /* Borrowed until the execution is bound; may be NULL. */
    bool unnamed_output;
    struct arena arena;
    struct shared_plan *shared; /* Held. */
    const struct plan *plan;    /* Its plan. */

    struct execution_input *inputs;
    struct version **outputs;
    bool *takes_over; /* For each memory: whether it gets its base's block, rather than a copy. */
    struct version **frees;
    /* NULL unless it writes or frees a durable buffer. Then all that it writes stays planned until
     * it is on disk, and what that replaces stays whole. */
    struct commit *commit;
    struct kernel **kernels;
    struct prepacked **prepacked_list; /* NULL for an operand that is packed into scratch. */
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

/* Shared by the two files. The memories that a run writes are its outputs and then its scratch. */
struct execution_memory {
    const char *name;
    struct block *block;
    struct extent *contents;
    uint64_t size;
};

size_t execution_memory_count(const struct execution *execution);
struct execution_memory execution_memory(struct execution *execution, size_t index);
/* The version whose contents a memory must start with, or NULL. */
struct version *execution_memory_base(const struct execution *execution, size_t index);
/* The size of its scratch memory, which includes the params that do not fit push constants. */
uint64_t execution_scratch_bytes(const struct execution *execution);
/* Moves each base's block to the output that takes it over, and marks the outputs as being written.
 */
void execution_take_over_bases(struct execution *execution);
void execution_release_memory(struct execution *execution);

void execution_bind_versions(struct execution *execution, const char *job_id);
void execution_release_versions(struct execution *execution);
