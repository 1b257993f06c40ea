/* Walks the grid, and describes the case at each point. */
#include "bench/suites/sweep.h"

#include <inttypes.h>
#include <string.h>

#include "bench/harness/option_checks.h"

/* There are hundreds of cases, of a few microseconds each. */
#define CASE_NS (20 * NS_PER_MS)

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

enum status sweep_check(const struct suite_run *run, struct error *err)
{
    TRY(check_workgroup(run, err));
    if (is_column_major(run) || strcmp(run->options.order, "C") == 0)
        return STATUS_OK;
    return OPTION_ERROR("order", err, STATUS_INVALID_ARGUMENT,
                        "there is no order \"%.64s\": use F for contiguous columns, or C for "
                        "contiguous rows",
                        run->options.order);
}

enum status sweep_run(struct suite_run *run, sweep_function *function, size_t cases_each,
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

static void sum_columns(const struct case_spec *spec, bool of_sines, struct expected *out)
{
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

static void expect_sums(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    sum_columns(context, false, out);
}

static void expect_sums_of_sines(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    sum_columns(context, true, out);
}

static struct bench_case describe(struct suite_run *run, const struct sweep_point *point,
                                  bool of_sines)
{
    const struct shape shape = {2, {point->rows, point->columns}};
    const char *order = point->column_major ? "F" : "C";
    struct bench_case entry = {
        .category = of_sines ? "fused" : "reduce", .variant = "auto", .dtype = checked_dtype(run)};
    entry.name = run_printf(run, "%s_%" PRIu64 "x%" PRIu64 "_wg%" PRIu64, entry.category,
                            point->rows, point->columns, point->workgroup);
    entry.detail = run_printf(run, "column sums of %s%s %s in order %s, workgroups of %" PRIu64,
                              of_sines ? "the sines of " : "", dtype_name(entry.dtype),
                              shape_text(&shape).chars, order, point->workgroup);
    *ARRAY_PUSH(&run->arena, &entry.input_shapes) = shape;
    run_figure(run, &entry, "rows", (double)point->rows);
    run_figure(run, &entry, "columns", (double)point->columns);
    run_figure(run, &entry, "workgroup", (double)point->workgroup);
    run_word(run, &entry, "order", order);
    return entry;
}

struct case_spec sweep_case(struct suite_run *run, const struct sweep_point *point, bool of_sines)
{
    uint64_t rows = point->rows, columns = point->columns;
    enum dtype dtype = checked_dtype(run);
    const struct array_type x = {dtype, point->column_major ? (struct shape){2, {columns, rows}}
                                                            : (struct shape){2, {rows, columns}}};
    const struct array_type y = {dtype, {1, {columns}}};
    struct case_spec spec = {
        .entry = describe(run, point, of_sines),
        .buffers = {{"x", .input.type = x}},
        .results = {{"y", y, of_sines ? expect_sums_of_sines : expect_sums}},
        .tolerance = matmul_tolerance(dtype, false),
        .flops = (double)(rows * columns * (of_sines ? 2 : 1)),
        .bytes = (double)(array_bytes(&x) + array_bytes(&y)),
    };
    spec.context = arena_copy(&spec.arena, point, sizeof *point);
    return spec;
}

static const struct integers *const axes[] = {AXIS(0), AXIS(1)};

struct op sweep_sum(struct arena *arena, const struct sweep_point *point, const struct operand *x)
{
    int64_t workgroup = (int64_t)point->workgroup;
    return (struct op){OP_REDUCE, "y",
                       .reduce = {.fn = FN_SUM,
                                  .x = x,
                                  .axis = axes[point->column_major],
                                  .workgroup = arena_copy(arena, &workgroup, sizeof workgroup)}};
}
