/* The profile suite: where the time goes for a program whose arrays are f64 and column-major. */
#include "bench/harness/bench_case.h"
#include "bench/harness/compare.h"
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"

#define CASE_NS (100 * NS_PER_MS)

/* The references are single-threaded f64 loops over column-major buffers, which read memory in
 * order where that is easy. Each computes one column of the result, and their time is reported as
 * CPU time. */

struct matrix {
    const double *data;
    uint64_t rows, columns;
};

static struct matrix operand(const void *context, size_t index)
{
    const struct bench_buffer *buffer = &((const struct case_spec *)context)->buffers[index];
    const struct shape *shape = &buffer->input.type.shape;
    return (struct matrix){buffer->columns, shape->dims[0], shape_count(shape) / shape->dims[0]};
}

static double at(struct matrix matrix, uint64_t row, uint64_t column)
{
    return matrix.data[column * matrix.rows + row];
}

static void expect_sum(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0), b = operand(context, 1);
    for (uint64_t i = 0; i < a.rows; i++) {
        expected_add(&out[i], at(a, i, line));
        expected_add(&out[i], at(b, i, line));
    }
}

static void expect_multiply(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0), b = operand(context, 1);
    for (uint64_t i = 0; i < a.rows; i++)
        expected_add(&out[i], at(a, i, line) * at(b, i, line));
}

static void expect_matmul(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0), b = operand(context, 1);
    for (uint64_t k = 0; k < a.columns; k++) {
        double factor = at(b, k, line);
        for (uint64_t i = 0; i < a.rows; i++)
            expected_add(&out[i], at(a, i, k) * factor);
    }
}

static void expect_transpose(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++)
        out[j].value = at(a, line, j);
}

/* For an array with one column, this is the sum of the whole array. */
static void expect_column_sums(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++) {
        struct expected sum = {0};
        for (uint64_t i = 0; i < a.rows; i++)
            expected_add(&sum, at(a, i, j));
        out[j] = sum;
    }
}

static void expect_row_means(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    double share = 1 / (double)a.columns;
    for (uint64_t j = 0; j < a.columns; j++)
        for (uint64_t i = 0; i < a.rows; i++)
            expected_add(&out[i], at(a, i, j) * share);
}

static void expect_column_argmin(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++)
        for (uint64_t i = 1; i < a.rows; i++)
            if (at(a, i, j) < at(a, (uint64_t)out[j].value, j))
                out[j].value = (double)i;
}

static void expect_column_min(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++)
        for (uint64_t i = 0; i < a.rows; i++)
            if (i == 0 || at(a, i, j) < out[j].value)
                out[j].value = at(a, i, j);
}

static void expect_row_argmax(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 1; j < a.columns; j++)
        for (uint64_t i = 0; i < a.rows; i++)
            if (at(a, i, j) > at(a, i, (uint64_t)out[i].value))
                out[i].value = (double)j;
}

static void expect_row_max(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++)
        for (uint64_t i = 0; i < a.rows; i++)
            if (j == 0 || at(a, i, j) > out[i].value)
                out[i].value = at(a, i, j);
}

/* transpose(a) @ (a * b), where b is a row. */
static void expect_scaled_gram(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0);
    double scale = at(operand(context, 1), 0, line);
    for (uint64_t j = 0; j < a.columns; j++) {
        struct expected sum = {0};
        for (uint64_t i = 0; i < a.rows; i++)
            expected_add(&sum, at(a, i, j) * (at(a, i, line) * scale));
        out[j] = sum;
    }
}

/* Ops on "a" and "b", whose result is "y", with its indices in "i". */
struct workload {
    const char *name, *detail;
    struct op ops[2];
    reference_function *reference, *indices;
    bool exact;
};

static const struct workload add = {
    "add", "a + b", {{OP_MAP, "y", .map.expr = "a + b"}}, .reference = expect_sum};
static const struct workload multiply = {
    "multiply", "a * b", {{OP_MAP, "y", .map.expr = "a * b"}}, .reference = expect_multiply};
static const struct workload matmul = {
    "matmul",
    "a @ b",
    {{OP_MATMUL, "y", .matmul = {.a = NAMED("a"), .b = NAMED("b"), .repack = true}}},
    .reference = expect_matmul};
static const struct workload transpose = {"transpose",
                                          "transpose(a)",
                                          {{OP_TRANSPOSE, "y", .transpose.x = NAMED("a")}},
                                          expect_transpose,
                                          .exact = true};
static const struct workload sum = {"sum",
                                    "the sum of a",
                                    {{OP_REDUCE, "y", .reduce = {.fn = FN_SUM, .x = NAMED("a")}}},
                                    .reference = expect_column_sums};
static const struct workload column_sums = {
    "sum_axis0",
    "the sum over axis 0",
    {{OP_REDUCE, "y", .reduce = {.fn = FN_SUM, .x = NAMED("a"), .axis = AXIS(0)}}},
    .reference = expect_column_sums};
static const struct workload row_means = {
    "mean_axis1",
    "the mean over axis 1",
    {{OP_REDUCE, "y", .reduce = {.fn = FN_MEAN, .x = NAMED("a"), .axis = AXIS(1)}}},
    .reference = expect_row_means};
static const struct workload column_min = {
    "min_axis0",
    "min with indices over axis 0",
    {{OP_REDUCE, "y", .reduce = {.fn = FN_MIN, .x = NAMED("a"), .axis = AXIS(0), .indices = "i"}}},
    expect_column_min,
    expect_column_argmin,
    .exact = true};
static const struct workload row_max = {
    "max_axis1",
    "max with indices over axis 1",
    {{OP_REDUCE, "y", .reduce = {.fn = FN_MAX, .x = NAMED("a"), .axis = AXIS(1), .indices = "i"}}},
    expect_row_max,
    expect_row_argmax,
    .exact = true};
static const struct workload scaled_gram = {
    "scaled_gram",
    "transpose(a) @ (a * b)",
    {{OP_MAP, "_scaled", .map.expr = "a * b"},
     {OP_MATMUL, "y",
      .matmul = {.a = NAMED("a"), .transpose_a = true, .b = NAMED("_scaled"), .repack = true}}},
    .reference = expect_scaled_gram};

/* An extent of 0 means that the axis, or the whole operand, is absent. */
static const struct workload_size {
    const struct workload *workload;
    const char *size;
    uint64_t a[2], b[2], y[2];
    enum { ALWAYS, FULL, QUICK } when;
} sizes[] = {
    {&add, "256", {256, 256}, {256, 256}, {256, 256}, ALWAYS},
    {&add, "4096", {4096, 4096}, {4096, 4096}, {4096, 4096}, FULL},
    {&add, "1024", {1024, 1024}, {1024, 1024}, {1024, 1024}, QUICK},
    {&multiply, "2048x128", {2048, 128}, {2048, 128}, {2048, 128}, ALWAYS},
    {&matmul, "256", {256, 256}, {256, 256}, {256, 256}, ALWAYS},
    {&matmul, "1024", {1024, 1024}, {1024, 1024}, {1024, 1024}, FULL},
    {&matmul, "384", {384, 384}, {384, 384}, {384, 384}, QUICK},
    {&matmul, "2048x64x256", {2048, 64}, {64, 256}, {2048, 256}, ALWAYS},
    {&matmul, "128x2048x128", {128, 2048}, {2048, 128}, {128, 128}, ALWAYS},
    {&transpose, "4096", {4096, 4096}, {0}, {4096, 4096}, FULL},
    {&transpose, "1024", {1024, 1024}, {0}, {1024, 1024}, QUICK},
    {&sum, "1048576", {1048576}, {0}, {0}, ALWAYS},
    {&column_sums, "1024x256", {1024, 256}, {0}, {256}, ALWAYS},
    {&row_means, "1024x256", {1024, 256}, {0}, {1024}, ALWAYS},
    {&column_min, "1024x256", {1024, 256}, {0}, {256}, ALWAYS},
    {&row_max, "1024x256", {1024, 256}, {0}, {1024}, ALWAYS},
    {&scaled_gram, "1536x256", {1536, 256}, {1, 256}, {256, 256}, ALWAYS},
};

static struct array_type type_of(enum dtype dtype, const uint64_t dims[2])
{
    return (struct array_type){dtype,
                               {(dims[0] ? 1U : 0U) + (dims[1] ? 1U : 0U), {dims[0], dims[1]}}};
}

static double flops_of(const struct workload_size *size)
{
    double elements = (double)(size->a[0] * max_u64(size->a[1], 1));
    if (size->workload == &matmul || size->workload == &scaled_gram)
        return elements * (double)(2 * size->y[1] + (size->workload == &scaled_gram));
    return size->workload == &transpose ? 0 : elements;
}

static enum status run_size(struct suite_run *run, const struct workload_size *size,
                            struct error *err)
{
    const struct workload *workload = size->workload;
    enum dtype dtype = checked_dtype(run);
    const struct array_type a = type_of(dtype, size->a), b = type_of(dtype, size->b);
    const struct array_type y = type_of(dtype, size->y), indices = type_of(DTYPE_I64, size->y);
    struct op ops[] = {workload->ops[0], workload->ops[1]};
    struct case_spec spec = {
        .entry = {.name = RUN_PRINTF(run, "profile_%s_%s", workload->name, size->size),
                  .category = "profile",
                  .variant = "auto",
                  .detail = RUN_PRINTF(run, "%s in %s, from f64 columns", workload->detail,
                                       dtype_name(dtype)),
                  .dtype = dtype},
        .buffers = {{"a", .input.type = a}, {b.shape.rank ? "b" : NULL, .input.type = b}},
        .results = {{"y", y, workload->reference},
                    {workload->indices ? "i" : NULL, indices, workload->indices}},
        .program.ops = {ops, ops[1].out ? 2 : 1},
        .tolerance = workload->exact ? (struct tolerance){0} : matmul_tolerance(dtype, false),
        .flops = flops_of(size),
        .bytes = (double)(array_bytes(&a) + (b.shape.rank ? array_bytes(&b) : 0) + array_bytes(&y) +
                          (workload->indices ? array_bytes(&indices) : 0)),
        .from_columns = true,
    };
    if (workload == &sum)
        case_sum_whole(&spec, &ops[0]);
    return case_run(run, &spec, err);
}

enum status profile_suite_check(const struct suite_run *run, struct error *err)
{
    return check_float_dtype(run, err);
}

enum status profile_suite_run(struct suite_run *run, struct error *err)
{
    run->case_count = COUNT_OF(sizes);
    run->case_ns = CASE_NS;
    for (const struct workload_size *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        run->case_index = (size_t)(size - sizes);
        if (size->when != (run->options.quick ? FULL : QUICK))
            TRY(run_size(run, size, err));
    }
    return STATUS_OK;
}
