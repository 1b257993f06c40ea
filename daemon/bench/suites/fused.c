/* The fused suite: sin and then column sums, as two kernels, as the planner's one, and by hand. */
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"
#include "bench/harness/wgsl.h"
#include "bench/suites/sweep.h"

#define FILE_NAME "bench/sin_sum.wgsl"

enum fused_variant { VARIANT_UNFUSED, VARIANT_FUSED, VARIANT_WGSL, VARIANT_COUNT };

static void use_wgsl(struct case_spec *spec, const struct sweep_point *point)
{
    const struct wgsl_call call = {
        .source = wgsl_source(FILE_NAME),
        .buffers = {"x", "y"},
        .values = {point->rows, point->column_major ? 1 : point->columns,
                   point->column_major ? point->rows : 1},
        .value_count = 3,
        .workgroup = point->workgroup,
        .groups = {point->columns},
    };
    spec->entry.kernel = FILE_NAME;
    spec->buffers[1] =
        (struct case_buffer){"y", .input.type = spec->results[0].type, .zeros = true};
    spec->program.ops = (struct ops){wgsl_op(&spec->arena, &call), 1};
}

static enum status run_point(struct suite_run *run, const struct sweep_point *point,
                             struct error *err)
{
    static const char *const variant_names[VARIANT_COUNT] = {"unfused", "fused", "wgsl"};
    double unfused_ms = 0;
    for (enum fused_variant variant = 0; variant < VARIANT_COUNT; variant++) {
        struct case_spec spec = sweep_case(run, point, true);
        const struct op ops[] = {{OP_MAP, "_sines", .map.expr = "sin(x)"},
                                 sweep_sum(&spec.arena, point, NAMED("_sines"))};
        spec.entry.variant = variant_names[variant];
        spec.program =
            (struct program){{ops, COUNT_OF(ops)}, .unfused = variant == VARIANT_UNFUSED};
        if (variant == VARIANT_WGSL)
            use_wgsl(&spec, point);
        TRY(case_run(run, &spec, err));
        if (!spec.reported)
            continue;
        if (variant == VARIANT_UNFUSED)
            unfused_ms = spec.reported->compute_ms.p50_ms;
        run_ratio(run, spec.reported, "speedup", unfused_ms, spec.reported->compute_ms.p50_ms);
    }
    return STATUS_OK;
}

enum status fused_suite_check(const struct suite_run *run, struct error *err)
{
    TRY(check_wgsl_suite(run, err));
    return sweep_check(run, err);
}

enum status fused_suite_run(struct suite_run *run, struct error *err)
{
    return sweep_run(run, run_point, VARIANT_COUNT, err);
}
