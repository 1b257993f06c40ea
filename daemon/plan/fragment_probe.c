/* Launches kernels/control/fragment_probe.comp. */
#include "plan/fragment_probe.h"

#include "plan/codegen/launch.h"

size_t fragment_probe_count(const struct caps *caps)
{
    enum { USES = 3 }; /* A product's two factors, and its sum. */
    return (size_t)USES * caps->matrix.m * caps->matrix.n;
}

static enum status plan_probe(const struct caps *caps, enum dtype dtype, struct arena *arena,
                              struct plan *out)
{
    struct builder builder = builder_begin(arena, arena, caps, out);
    const struct array_type type = {DTYPE_F32, {1, {fragment_probe_count(caps)}}};
    struct plan_region result = builder_scratch(&builder, array_bytes(&type));

    struct launch launch =
        launch_begin(&builder, "control/fragment_probe.comp", caps->subgroup_size);
    launch_define(&launch, "FRAGMENT_BF16", dtype == DTYPE_BF16);
    launch_writes(&launch, "result", result);
    launch_end(&launch, "fragment_probe", 1, cost_of_bytes(caps, array_bytes(&type)));

    *ARRAY_PUSH(arena, &out->returns) =
        (struct plan_return){.name = "result", .type = type, .region = result};
    builder_finish(&builder);
    builder_free(&builder);
    return STATUS_OK;
}

enum status fragment_probe_plan_f16(const struct plan_params *params, struct arena *arena,
                                    struct plan *out, struct error *err)
{
    (void)err;
    return plan_probe(params->caps, DTYPE_F16, arena, out);
}

enum status fragment_probe_plan_bf16(const struct plan_params *params, struct arena *arena,
                                     struct plan *out, struct error *err)
{
    (void)err;
    return plan_probe(params->caps, DTYPE_BF16, arena, out);
}
