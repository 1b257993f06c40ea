/* The reduce and fused suites, which time column sums over a grid of rows, columns and workgroups.
 * The first times the built-in sum. The second times sin and then the sum: as two kernels, as the
 * planner's one, and written by hand. */
#include <inttypes.h>
#include <string.h>

#include "bench/harness/bench_case.h"
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"
#include "bench/harness/wgsl.h"

/* There are hundreds of cases, of a few microseconds each. */
#define CASE_NS (20 * NS_PER_MS)

struct sweep_point {
    uint64_t rows, columns, workgroup;
    /* If set, "x" has the shape [columns,rows], since buffers are row-major. */
    bool column_major;
};

typedef enum status sweep_function(struct suite_run *run, const struct sweep_point *point,
                                   struct error *err);

struct axis {
    uint64_t values[8];
    size_t count;
};

struct grid {
    struct axis rows, columns, workgroups;
};

static struct grid choose_grid(const struct suite_run *run)
{
    static const struct grid full = {{{64, 128, 256, 512, 1024, 2048, 4096, 8192}, 8},
                                     {{1, 8, 64, 256}, 4},
                                     {{128, 256, 512}, 3}};
    static const struct grid quick = {{{256, 2048}, 2}, {{1, 64}, 2}, {{128, 256}, 2}};
    struct grid grid = run->options.quick ? quick : full;
    if (run->options.workgroup)
        grid.workgroups = (struct axis){{run->options.workgroup}, 1};
    if (run->options.first)
        grid.rows.count = grid.columns.count = grid.workgroups.count = 1;
    return grid;
}

static bool is_column_major(const struct suite_run *run)
{
    return !run->options.order || strcmp(run->options.order, "F") == 0;
}

static enum status sweep_check(const struct suite_run *run, struct error *err)
{
    TRY(check_workgroup(run, err));
    if (is_column_major(run) || strcmp(run->options.order, "C") == 0)
        return STATUS_OK;
    return OPTION_ERROR("order", err, STATUS_INVALID_ARGUMENT,
                        "there is no order \"%.64s\": use F for contiguous columns, or C for "
                        "contiguous rows",
                        run->options.order);
}

/* Calls the function at each point that the options ask for. It adds `cases_each` cases. */
static enum status sweep_run(struct suite_run *run, sweep_function *function, size_t cases_each,
                             struct error *err)
{
    struct grid grid = choose_grid(run);
    struct axis *workgroups = &grid.workgroups;
    /* Every device supports the first size, so this loop ends. */
    while (workgroups->values[workgroups->count - 1] > run->caps->max_workgroup_size)
        RUN_NOTE(run, &run->report.notes,
                 "workgroups of %" PRIu64 " were left out: the device has none",
                 workgroups->values[--workgroups->count]);

    size_t count = grid.rows.count * grid.columns.count * workgroups->count;
    run->case_count = count * cases_each;
    run->case_ns = CASE_NS;
    for (size_t i = 0; i < count; i++) {
        size_t shape = i / workgroups->count;
        const struct sweep_point point = {grid.rows.values[shape / grid.columns.count],
                                          grid.columns.values[shape % grid.columns.count],
                                          workgroups->values[i % workgroups->count],
                                          is_column_major(run)};
        TRY(function(run, &point, err));
    }
    return STATUS_OK;
}

static void expect_sums(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    const struct case_spec *spec = context;
    bool of_sines = strcmp(spec->entry.category, "fused") == 0;
    const struct sweep_point *point = spec->context;
    for (uint64_t column = 0; column < point->columns; column++) {
        for (uint64_t row = 0; row < point->rows; row++) {
            double x = input_at(&spec->buffers[0].input, point->column_major
                                                             ? column * point->rows + row
                                                             : row * point->columns + column);
            expected_add(&out[column], of_sines ? sin(x) : x);
        }
    }
}

static struct bench_case describe(struct suite_run *run, const struct sweep_point *point,
                                  bool of_sines)
{
    const struct shape shape = {2, {point->rows, point->columns}};
    const char *order = point->column_major ? "F" : "C";
    struct bench_case entry = {
        .category = of_sines ? "fused" : "reduce", .variant = "auto", .dtype = checked_dtype(run)};
    entry.name = RUN_PRINTF(run, "%s_%" PRIu64 "x%" PRIu64 "_wg%" PRIu64, entry.category,
                            point->rows, point->columns, point->workgroup);
    entry.detail = RUN_PRINTF(run, "column sums of %s%s %s in order %s, workgroups of %" PRIu64,
                              of_sines ? "the sines of " : "", dtype_name(entry.dtype),
                              shape_text(&shape).chars, order, point->workgroup);
    *ARRAY_PUSH(&run->arena, &entry.input_shapes) = shape;
    run_figure(run, &entry, "rows", (double)point->rows);
    run_figure(run, &entry, "columns", (double)point->columns);
    run_figure(run, &entry, "workgroup", (double)point->workgroup);
    run_word(run, &entry, "order", order);
    return entry;
}

/* Describes a case that sums each column of "x", or of its sines, into "y". It has no ops yet. */
static struct case_spec sweep_case(struct suite_run *run, const struct sweep_point *point,
                                   bool of_sines)
{
    uint64_t rows = point->rows, columns = point->columns;
    enum dtype dtype = checked_dtype(run);
    const struct array_type x = {dtype, point->column_major ? (struct shape){2, {columns, rows}}
                                                            : (struct shape){2, {rows, columns}}};
    const struct array_type y = {dtype, {1, {columns}}};
    struct case_spec spec = {
        .entry = describe(run, point, of_sines),
        .buffers = {{"x", .input.type = x}},
        .results = {{"y", y, expect_sums}},
        .tolerance = matmul_tolerance(dtype, false),
        .flops = (double)(rows * columns * (of_sines ? 2 : 1)),
        .bytes = (double)(array_bytes(&x) + array_bytes(&y)),
    };
    spec.context = arena_copy(&spec.arena, point, sizeof *point);
    return spec;
}

static const struct integers *const axes[] = {AXIS(0), AXIS(1)};

static struct op sweep_sum(struct arena *arena, const struct sweep_point *point,
                           const struct operand *x)
{
    int64_t workgroup = (int64_t)point->workgroup;
    return (struct op){OP_REDUCE, "y",
                       .reduce = {.fn = FN_SUM,
                                  .x = x,
                                  .axis = axes[point->column_major],
                                  .workgroup = arena_copy(arena, &workgroup, sizeof workgroup)}};
}

static enum status run_sum(struct suite_run *run, const struct sweep_point *point,
                           struct error *err)
{
    struct case_spec spec = sweep_case(run, point, false);
    const struct op op = sweep_sum(&spec.arena, point, NAMED("x"));
    spec.program.ops = (struct ops){&op, 1};
    return case_run(run, &spec, err);
}

enum status reduce_suite_check(const struct suite_run *run, struct error *err)
{
    TRY(check_float_dtype(run, err));
    return sweep_check(run, err);
}

enum status reduce_suite_run(struct suite_run *run, struct error *err)
{
    return sweep_run(run, run_sum, 1, err);
}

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
        (struct bench_buffer){"y", .input.type = spec->results[0].type, .zeros = true};
    spec->program.ops = (struct ops){wgsl_op(&spec->arena, &call), 1};
}

static enum status run_fused(struct suite_run *run, const struct sweep_point *point,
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
    return sweep_run(run, run_fused, VARIANT_COUNT, err);
}
