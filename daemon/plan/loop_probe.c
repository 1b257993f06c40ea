/* One thread runs a linear congruential generator for many iterations, which no compiler
 * removes. */
#include "plan/loop_probe.h"

#include "plan/codegen/launch.h"

/* The lavapipe of Mesa 22 stops after 65,535. */
enum { ITERATIONS = 300000, MULTIPLIER = 1664525 };

enum status loop_probe_plan(const struct plan_params *params, struct arena *arena, struct plan *out,
                            struct error *err)
{
    (void)err;
    struct builder builder = builder_begin(arena, arena, params->caps, out);
    struct plan_region result = builder_scratch(&builder, sizeof(uint32_t));

    struct launch launch = launch_begin(&builder, "control/loop_probe.comp", 1);
    launch_u32(&launch, "iterations", ITERATIONS);
    launch_u32(&launch, "multiplier", MULTIPLIER);
    launch_writes(&launch, "result", result);
    launch_end(&launch, "loop_probe", 1, PLAN_STEP_NS);

    *ARRAY_PUSH(arena, &out->returns) =
        (struct plan_return){.name = "result", .type.dtype = DTYPE_U32, .region = result};
    builder_finish(&builder);
    builder_free(&builder);
    return STATUS_OK;
}

uint32_t loop_probe_answer(void)
{
    uint32_t state = 0;
    for (uint32_t i = 0; i < ITERATIONS; i++)
        state = state * MULTIPLIER + 1;
    return state;
}
