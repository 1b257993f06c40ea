/* The step that runs a user's kernel. */
#pragma once

#include "plan/codegen/elementwise.h"
#include "plan/codegen/launch.h"
#include "plan/ir/params.h"

/* Devices read uniform blocks in pieces of this many bytes. */
enum { UNIFORM_STEP = 16 };

struct user_call {
    const struct user_kernel *kernel;
    size_t op; /* The index of the `run` op. */
    uint32_t groups[3];
    uint32_t first_push; /* Each word of the push constants is one of the graph's scalars. */
    uint32_t push_bytes; /* A multiple of 4. */
};

/* Finds memory that holds exactly the expression's elements, in order, and that is aligned for a
 * descriptor. Returns false if they have to be copied first. */
bool user_steps_find_region(struct builder *builder, const struct elementwise *elementwise,
                            struct plan_region *out);

/* `regions` has one for each binding that the kernel uses. Adds nothing if there are no groups. */
void user_steps_add(struct builder *builder, const struct user_call *call,
                    const struct plan_region *regions);
