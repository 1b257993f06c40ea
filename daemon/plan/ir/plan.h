/* The planner: a program in, the steps that compute it out. Pure: no device, no I/O, no state. */
#pragma once

#include "base/containers/arena.h"
#include "base/device/caps.h"
#include "base/device/interface.h"
#include "base/system/numeric.h"
#include "plan/ir/op.h"

/* Every place that a step names starts at a multiple of this, before its own offset. */
enum { PLAN_ALIGNMENT = 256 };

/* Steps are cut, by shape alone, into dispatches of about this long at most, so that no submission
 * comes near a driver's watchdog and other jobs get their turn. */
enum { PLAN_STEP_NS = 20 * 1000 * 1000 };

enum plan_space {
    SPACE_INPUT,   /* A stored buffer that the job reads: inputs[index]. */
    SPACE_OUTPUT,  /* A buffer that the job creates: outputs[index]. */
    SPACE_SCRATCH, /* The job's own device memory. It starts with the plan's constants. */
};

/* A run of bytes in one of a job's memories. */
struct plan_region {
    enum plan_space space;
    uint32_t index;
    uint32_t prepacked; /* If not 0, this scratch stands in for forms[form - 1] where that is not
                           kept. */
    uint64_t offset;
    uint64_t size;
};

/* A region that a step touches. Barriers follow from these, so list every one. */
struct plan_access {
    struct plan_region region;
    bool writes;
    uint32_t param_offset; /* Where in the step's params the region's 64-bit address goes. */
};

/* A compiled kernel is known by its prelude, which names the file too. Nothing that varies from job
 * to job belongs there.
 */
struct plan_kernel {
    const char *name;     /* For people: "matmul_f32_128x128". */
    const char *file;     /* Under kernels/: "matmul.comp". */
    const char *prelude;  /* GLSL that the file gets from #include "prelude.glsl". */
    uint32_t threads;     /* In a workgroup, as the prelude also says. */
    struct kernel *built; /* A user's kernel has only this and a name. Borrowed from the engine. */
};

/* What a `run` op's kernel turned out to be, with its constants worked in. */
struct user_kernel {
    const char *name;
    const struct interface *interface;
    bool checks_loops; /* It takes one more binding: a status, which it raises if a loop is cut. */
    struct kernel *built;
};

/* A few words that kernels write and the host reads. They start as zeros. */
struct plan_status {
    uint32_t raised;
    uint32_t count;
    int64_t value;
};

/* Steps that are run again and again. The last counts the turns in a status, and raises it when the
 * loop is over; from then on the loop's steps do nothing, so the host may notice at its leisure. */
struct plan_loop {
    size_t first_step;
    uint32_t max_turns;
    uint32_t status;
    bool ends_early; /* Whether it is worth the host's while to look. */
    bool nested;
};

enum plan_check_kind {
    CHECK_INDEX,      /* The status's value is an index that is out of range. */
    CHECK_LOOP_LIMIT, /* The driver has cut a loop of a user's kernel short. */
};

/* A status that fails the job if it is raised. */
struct plan_check {
    enum plan_check_kind kind;
    uint32_t status;
    size_t op;
    uint64_t extent;
    bool is_signed; /* If not, the value is the bits of a u64. */
};

/* How a user's kernel is dispatched. Its step counts as one group and has no params. The step's
 * accesses are the kernel's bindings, in order, with an empty region for one that is unused, and
 * then the status of a kernel that checks its loops. */
struct plan_grid {
    uint32_t groups[3];
    bool gated; /* One more access holds three words, which stand in for `groups`. */
    const void *push;
    uint32_t push_bytes;
};

/* One kernel over a row of workgroups, run as one dispatch or several. */
struct plan_step {
    uint32_t kernel; /* Index into the plan's kernels. */
    uint32_t groups;
    uint32_t groups_per_dispatch;
    uint64_t dispatch_ns; /* A rough estimate, for cutting work into submissions. */
    /* The push constants are PLAN_PUSH_HEADER bytes, which start with the index of a dispatch's
     * first workgroup as a uint32_t, and then these params. If the device takes fewer bytes than
     * that, the params are put in device memory and their address stands in their place. */
    const void *params;
    uint32_t param_bytes; /* A multiple of 8. */
    struct plan_access *accesses;
    uint32_t access_count;
    const struct plan_grid *grid; /* NULL for a built-in kernel. */
    uint32_t prepacked;           /* If not 0, all that this does is to make forms[form - 1]. */
    const struct plan_loop *loop; /* That this is the last step of, or NULL. */
    ARRAY(size_t) ops;            /* With `explain`: the program's ops whose work this does. */
};

static inline uint64_t plan_step_dispatches(const struct plan_step *step)
{
    return divide_up(step->groups, step->groups_per_dispatch);
}

enum { PLAN_PUSH_HEADER = 8 };

static inline bool plan_params_fit_push(const struct caps *caps, uint64_t param_bytes)
{
    return PLAN_PUSH_HEADER + param_bytes <= caps->push_constant_bytes;
}

/* What one step makes of one input and nothing else, such as a matmul's packed operand. Whoever
 * runs the plan may keep it for as long as that input is unchanged, and then leave the step out. */
struct plan_prepacked {
    uint32_t input;
    uint64_t size;
    const void *key; /* Equal bytes give an equal form. */
    size_t key_bytes;
};

struct plan_buffer {
    const char *name;
    struct array_type type;
};

struct plan_output {
    const char *name;
    struct array_type type;
    /* If set, it must start with the contents of inputs[base], which no step reads: so it may take
     * over that memory. Otherwise the steps write every byte of it. */
    bool has_base;
    uint32_t base;
};

/* A value for the reply, read from `region` after the last step. */
struct plan_return {
    const char *name; /* "result" for that of a last op with no out. */
    struct array_type type;
    struct plan_region region;
};

struct plan {
    ARRAY(struct plan_buffer) inputs;  /* Each name once, as it stood before the job. */
    ARRAY(struct plan_output) outputs; /* Each name once, as it stands after the job. */
    ARRAY(const char *) frees;         /* Names that do not exist after the job. */
    ARRAY(struct plan_return) returns;
    ARRAY(struct plan_kernel) kernels; /* Each once. */
    ARRAY(struct plan_step) steps;
    ARRAY(const struct plan_loop *) loops;
    ARRAY(struct plan_check) checks;
    ARRAY(struct plan_prepacked) prepacked_list;
    bool spends_memory; /* For speed: a `frugal` plan would need less. */
    /* Copied to the start of scratch before any step: the statuses, and then inline operands. */
    const void *constants;
    uint32_t status_count;
    uint64_t constant_bytes;
    uint64_t scratch_bytes; /* The constants included. */
};

/* The memory for outputs, less that which they may take over. */
uint64_t plan_output_bytes(const struct plan *plan);

struct plan_params {
    const struct program *program;
    const struct caps *caps;
    const struct tuning *tuning; /* NULL for none. */
    bool low_memory;             /* Makes no copies that serve only speed. */
    /* Gives the type of a stored buffer, or STATUS_NOT_FOUND or STATUS_BUFFER_INVALID. */
    enum status (*lookup)(void *context, const char *name, struct array_type *out,
                          struct error *err);
    void *context;
    /* For a `run` op, and sets the pointer. */
    enum status (*find_kernel)(void *kernels, const struct op *op, const struct user_kernel **out,
                               struct error *err);
    void *kernels;
    bool explain;
    uint64_t max_returned_elements; /* Over this, in all: STATUS_TOO_LARGE. */
};

/* Checks the whole program and plans it. The plan lives in `arena` and borrows nothing from the
 * program. A value larger than caps->max_buffer_bytes is STATUS_OUT_OF_MEMORY. An error's pointer
 * is "/ops/N/field" or "/return/N". */
MUST_USE enum status plan_build(const struct plan_params *params, struct arena *arena,
                                struct plan *out, struct error *err);

/* plan_build, or something that makes a plan which no ops express. */
typedef enum status plan_function(const struct plan_params *params, struct arena *arena,
                                  struct plan *out, struct error *err);
