/* The planner: a program in, the steps that compute it out. Pure: no device, no I/O, no state. */
#pragma once

#include "base/arena.h"
#include "base/caps.h"
#include "plan/op.h"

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
    const char *name;    /* For people: "matmul_f32_128x128". */
    const char *file;    /* Under kernels/: "matmul.comp". */
    const char *prelude; /* GLSL that the file gets from #include "prelude.glsl". */
    uint32_t threads;    /* In a workgroup, as the prelude also says. */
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
};

enum { PLAN_PUSH_HEADER = 8 };

static inline bool plan_params_fit_push(const struct caps *caps, uint64_t param_bytes)
{
    return PLAN_PUSH_HEADER + param_bytes <= caps->push_constant_bytes;
}

struct plan_buffer {
    const char *name;
    struct array_type type;
};

/* A value for the reply, read from `region` after the last step. */
struct plan_return {
    const char *name; /* "result" for that of a last op with no out. */
    struct array_type type;
    struct plan_region region;
};

/* Steps write every byte of every output: the memory that they get is not cleared. */
struct plan {
    ARRAY(struct plan_buffer) inputs;  /* Each name once, as it stood before the job. */
    ARRAY(struct plan_buffer) outputs; /* Each name once, as it stands after the job. */
    ARRAY(struct plan_return) returns;
    ARRAY(struct plan_kernel) kernels; /* Each once. */
    ARRAY(struct plan_step) steps;
    const void *constants; /* Inline operands, copied to the start of scratch before any step. */
    uint64_t constant_bytes;
    uint64_t scratch_bytes; /* The constants included. */
};

struct plan_params {
    const struct program *program;
    const struct caps *caps;
    /* Gives the type of a stored buffer, or fails with the reason that it cannot be used. */
    enum status (*lookup)(void *context, const char *name, struct array_type *out,
                          struct error *err);
    void *context;
    uint64_t max_returned_elements; /* Over this, in all: STATUS_TOO_LARGE. */
};

/* Checks the whole program and plans it. The plan lives in `arena` and borrows nothing from the
 * program. A value larger than caps->max_buffer_bytes is STATUS_OUT_OF_MEMORY. An error's pointer
 * is "/ops/N/field" or "/return/N". */
MUST_USE enum status plan_build(const struct plan_params *params, struct arena *arena,
                                struct plan *out, struct error *err);

/* A value of an op's `kernel` field that this device can run. */
struct plan_variant {
    const char *op; /* "matmul" */
    const char *name;
    enum dtype dtype; /* Of the operands; DTYPE_NONE if it takes any. */
};

/* Gives each variant in turn, from a cursor that starts at 0, then false. */
bool plan_variant_next(const struct caps *caps, size_t *cursor, struct plan_variant *out);
