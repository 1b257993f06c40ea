/* The planner's input: a job's ops, the device, and callbacks for the names that the ops use. */
#pragma once

#include "base/device/caps.h"
#include "base/device/interface.h"
#include "plan/ir/op.h"

/* The compiled kernel of a `run` op, specialised with the op's constants. */
struct user_kernel {
    const char *name;
    const struct interface *interface;
    bool checks_loops; /* It takes one more binding, a status that it raises if a loop is cut. */
    struct kernel *built;
};

struct plan_params {
    const struct program *program;
    const struct call_arg *args; /* One for each of the program's parameters. */
    const struct caps *caps;
    const struct tuning *tuning; /* May be NULL. */
    bool low_memory;             /* Make no copies that serve only speed. */
    /* Gives the type of a stored buffer, or STATUS_NOT_FOUND or STATUS_BUFFER_INVALID. */
    enum status (*lookup)(void *context, const char *name, struct array_type *out,
                          struct error *err);
    void *context;
    /* Gives the kernel of a `run` op. On failure it sets the error's pointer too. */
    enum status (*find_kernel)(void *kernels, const struct run_op *op,
                               const struct user_kernel **out, struct error *err);
    void *kernels;
    bool explain;
    uint64_t max_returned_elements; /* A reply with more in total is STATUS_TOO_LARGE. */
};
