/* A plan in the making: what the code for each kind of kernel adds its steps to. */
#pragma once

#include "base/table.h"
#include "plan/plan.h"

/* Until builder_finish, a scratch region's index names one of these. */
struct scratch_block {
    uint64_t size;
    const void *contents; /* Of a constant; else NULL. */
};

struct builder {
    struct arena *arena;
    const struct caps *caps;
    struct plan *plan;
    ARRAY(struct scratch_block) blocks;
    struct table kernels; /* Prelude to index in the plan. */
};

/* Uncleared memory, which is shared with other scratch outside the steps that touch it. */
struct plan_region builder_scratch(struct builder *builder, uint64_t size);

/* Memory that starts with these contents, which are borrowed until builder_finish. */
struct plan_region builder_constant(struct builder *builder, const void *contents, uint64_t size);

/* Gives every scratch region its place and gathers the constants. */
void builder_finish(struct builder *builder);

/* Frees what is not in the arena, whether or not the plan was finished. */
void builder_free(struct builder *builder);
