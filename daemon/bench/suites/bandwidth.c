/* The bandwidth suite: ops that do little but move large buffers through memory. */
#include <inttypes.h>

#include "bench/harness/bench_case.h"
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"
#include "proto/text/text.h"

enum {
    GPU_SIDE = 8192, /* Several times the largest cache of a GPU. */
    CPU_SIDE = 2048,
    QUICK_DIVISOR = 2,
    MAX_SIDE = 1 << 24, /* Far past what fits, and still short of overflow. */
    MATRICES = 4,       /* Two inputs, the new result and the one that it replaces. */
};

static uint64_t side_of(const struct case_spec *spec)
{
    return spec->buffers[0].input.type.shape.dims[0];
}

static void expect_sum_of_inputs(const void *context, uint64_t row, struct expected *out)
{
    const struct case_spec *spec = context;
    uint64_t side = side_of(spec);
    for (const struct bench_buffer *buffer = spec->buffers; buffer->name; buffer++)
        for (uint64_t i = 0; i < side; i++)
            expected_add(&out[i], input_at(&buffer->input, row * side + i));
}

static void expect_total(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    const struct case_spec *spec = context;
    uint64_t side = side_of(spec);
    for (uint64_t i = 0; i < side * side; i++)
        expected_add(out, input_at(&spec->buffers[0].input, i));
}

static void expect_transposed(const void *context, uint64_t row, struct expected *out)
{
    const struct case_spec *spec = context;
    uint64_t side = side_of(spec);
    for (uint64_t i = 0; i < side; i++)
        out[i].value = input_at(&spec->buffers[0].input, i * side + row);
}

static const struct bandwidth_op {
    const char *name;
    struct op op;
    reference_function *reference;
    unsigned inputs, matrices_moved, flops; /* The last is for each element. */
} passes[] = {
    {"copy", {OP_MAP, "y", .map.expr = "a"}, expect_sum_of_inputs, 1, 2, 0},
    {"add", {OP_MAP, "y", .map.expr = "a + b"}, expect_sum_of_inputs, 2, 3, 1},
    {"sum", {OP_REDUCE, "y", .reduce = {.fn = FN_SUM, .x = NAMED("a")}}, expect_total, 1, 1, 1},
    {"transpose", {OP_TRANSPOSE, "y", .transpose.x = NAMED("a")}, expect_transposed, 1, 2, 0},
};

static enum status run_pass(struct suite_run *run, const struct bandwidth_op *pass, uint64_t side,
                            struct error *err)
{
    const struct array_type type = {checked_dtype(run), {2, {side, side}}};
    struct op op = pass->op;
    struct case_spec spec = {
        .entry = {.name = RUN_PRINTF(run, "%s_%" PRIu64, pass->name, side),
                  .category = "bandwidth",
                  .variant = "auto",
                  .detail = RUN_PRINTF(run, "%s of %s %s, %s", pass->name, dtype_name(type.dtype),
                                       shape_text(&type.shape).chars,
                                       size_text(array_bytes(&type)).chars),
                  .dtype = type.dtype},
        .buffers = {{"a", .input.type = type}, {pass->inputs > 1 ? "b" : NULL, .input.type = type}},
        .results = {{"y", type, pass->reference}},
        .program.ops = {&op, 1},
        .flops = (double)(pass->flops * side * side),
        .bytes = (double)(pass->matrices_moved * array_bytes(&type)),
    };
    if (op.kind == OP_REDUCE)
        case_sum_whole(&spec, &op);
    else if (pass->flops > 0)
        spec.tolerance = matmul_tolerance(type.dtype, false);
    return case_run(run, &spec, err);
}

static enum status check_side(const struct suite_run *run, uint64_t side, struct error *err)
{
    struct phrase what = phrase("timing matrices of %" PRIu64 "x%" PRIu64, side, side);
    side = min_u64(side, MAX_SIDE);
    uint64_t bytes = side * side * dtype_size(checked_dtype(run));
    return check_room(run, what.chars, MATRICES * bytes, bytes, err);
}

static uint64_t default_side(const struct suite_run *run)
{
    uint64_t side = run->caps->type == DEVICE_CPU ? CPU_SIDE : GPU_SIDE;
    side /= run->options.quick ? QUICK_DIVISOR : 1;
    struct error unused;
    while (side > 1 && check_side(run, side, &unused) != STATUS_OK)
        side /= 2;
    return side;
}

enum status bandwidth_suite_check(const struct suite_run *run, struct error *err)
{
    TRY(check_float_dtype(run, err));
    return blame("size", check_side(run, run->options.size, err), err);
}

enum status bandwidth_suite_run(struct suite_run *run, struct error *err)
{
    uint64_t side = run->options.size ? run->options.size : default_side(run);
    run->case_count = COUNT_OF(passes);
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        TRY(run_pass(run, &passes[i], side, err));
    return STATUS_OK;
}
