/* A plan in the making: what the code for each kind of kernel adds its steps to. */
#pragma once

#include "base/containers/table.h"
#include "plan/ir/plan.h"

/* Until builder_finish, a scratch region's index names one of these. */
struct scratch_block {
    uint64_t size;
    const void *contents; /* Of a constant; else NULL. */
};

struct builder {
    struct arena *arena;      /* The plan's. */
    struct arena *temp_arena; /* For formulas and all else that ends with planning. */
    const struct caps *caps;
    const struct tuning *tuning; /* This and `frugal` are as in struct plan_params. */
    bool low_memory;
    struct plan *plan;
    ARRAY(struct scratch_block) blocks;
    /* If its size is not 0: a status, while which is raised the steps being added do nothing. */
    struct plan_region skip_if;
    struct table kernels; /* Prelude to index in the plan. */
};

struct builder builder_begin(struct arena *arena, struct arena *temp_arena, const struct caps *caps,
                             struct plan *plan);

/* Uncleared memory, which is shared with other scratch outside the steps that touch it. */
struct plan_region builder_scratch(struct builder *builder, uint64_t size);

/* Memory that starts with these contents, which are borrowed until builder_finish. */
struct plan_region builder_constant(struct builder *builder, const void *contents, uint64_t size);

/* Adds an entry to the plan's table of scalars, and returns its index. */
uint32_t builder_scalar(struct builder *builder, uint64_t bits);

/* Says that the last step, which reads one region and then writes the whole of some scratch, is
 * worth a plan_prepacked. It gets one if that region is an input's, and the step cannot be skipped.
 */
void builder_offer_prepacked(struct builder *builder);

/* A new status, by its index. */
uint32_t builder_status(struct builder *builder);
struct plan_region builder_status_region(uint32_t status);

/* A status for a kernel to raise, with kernels/lib/status.glsl, when it meets an index that is out
 * of range for an axis of this extent. That fails the job, blaming this op. */
struct plan_region builder_index_check(struct builder *builder, size_t op, uint64_t extent,
                                       bool is_signed);
/* The same for a user's kernel to raise when the driver has cut one of its loops short. */
struct plan_region builder_loop_check(struct builder *builder, size_t op);

/* Gives every scratch region its place and gathers the constants. */
void builder_finish(struct builder *builder);

/* Frees what is not in the arena, whether or not the plan was finished. */
void builder_free(struct builder *builder);
