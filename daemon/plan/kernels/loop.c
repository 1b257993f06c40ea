/* Launches kernels/control/loop_reset.comp and loop_end.comp, and makes the steps between them skip
 * their work once the loop is over. */
#include "plan/kernels/loop.h"

#include "plan/codegen/loader.h"

void loop_begin(struct builder *builder, struct loop_nodes *loop)
{
    struct plan_loop *plan = loop->plan =
        arena_copy(builder->arena, &loop->bounds, sizeof loop->bounds);
    *ARRAY_PUSH(builder->arena, &builder->plan->loops) = plan;
    plan->status = builder_status(builder);
    struct plan_region status = builder_status_region(plan->status);
    if (plan->nested) {
        struct launch launch = launch_begin(builder, "control/loop_reset.comp", 1);
        launch_writes(&launch, "status", status);
        launch_end(&launch, "loop_reset", 1, 0);
    }
    plan->first_step = builder->plan->steps.count;

    /* Once an outer loop is over it no longer resets this one, so this status covers both. */
    loop->outer_skip_if = builder->skip_if;
    plan->ends_early |= builder->skip_if.size > 0;
    if (plan->ends_early)
        builder->skip_if = status;
}

void loop_end(struct builder *builder, struct loop_nodes *loop, const struct elementwise *until)
{
    struct launch launch = launch_begin(builder, "control/loop_end.comp", 1);
    launch_writes(&launch, "status", builder_status_region(loop->plan->status));
    launch_u32(&launch, "max_iterations", loop->plan->max_iterations);
    launch_define(&launch, "UNTIL", until != NULL);
    if (until)
        loader_attach(&launch, "until", until, &(struct coordinates){0});
    launch_end(&launch, "loop_turn", 1, 0);

    struct plan_step *last = &builder->plan->steps.items[builder->plan->steps.count - 1];
    last->kind = STEP_LOOP_END;
    last->loop = loop->plan;
    builder->skip_if = loop->outer_skip_if;
}
