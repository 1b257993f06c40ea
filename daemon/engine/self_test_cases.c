/* Makes each case's inputs, and works out its answer on the host. */
#include "engine/self_test_cases.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "plan/fragment_probe.h"
#include "plan/loop_probe.h"
#include "plan/planner.h"

static const struct operand *operand_of(struct arena *arena, const double *values,
                                        struct array_type type)
{
    struct operand *operand = ARENA_NEW(arena, struct operand, 1);
    operand->kind = OPERAND_TENSOR;
    operand->tensor =
        (struct tensor){.type = type, .data = arena_alloc(arena, array_bytes(&type), 1)};
    dtype_convert(operand->tensor.data, type.dtype, values, DTYPE_F64, shape_count(&type.shape));
    return operand;
}

/* A map over `count` values. Returns false if the device cannot compute in the probe's dtype. */
static bool map_case(const struct self_test_params *params, const char *expr, const double *x,
                     const double *answer, size_t count, struct self_test_case *out)
{
    static const char *const keys[] = {"x"};
    const struct array_type type = {params->dtype, {1, {count}}};
    struct inputs *inputs = ARENA_NEW(params->arena, struct inputs, 1);
    *inputs = (struct inputs){keys, {operand_of(params->arena, x, type), 1}};
    *out = (struct self_test_case){
        .op = {OP_MAP, .map = {.expr = expr, .inputs = inputs}}, .answer = answer, .count = count};
    return params->dtype != DTYPE_F64 || caps_has(params->caps, FEATURE_F64);
}

/* A compiler that assumes finite numbers takes x == x for true, and x - x for 0. */
static bool special_values_case(const struct self_test_params *params, struct self_test_case *out)
{
    static const double x[] = {NAN, INFINITY, 0.0, -0.0, 2};
    static const double answer[] = {7, NAN, INFINITY, -INFINITY, 0.5};
    return map_case(params, "where(x == x, x - x + 1 / x, 7)", x, answer, COUNT_OF(x), out);
}

static bool subnormals_case(const struct self_test_params *params, struct self_test_case *out)
{
    double least = params->dtype == DTYPE_F64 ? DBL_MIN : FLT_MIN;
    const double x[] = {least / 1024, least / 2, least};
    double *answer = ARENA_NEW(params->arena, double, COUNT_OF(x));
    for (size_t i = 0; i < COUNT_OF(x); i++)
        answer[i] = x[i] * 0.75;
    return map_case(params, "where(x > 0, x * 0.5 + x / 4, 7)", x, answer, COUNT_OF(x), out);
}

/* Ties in both directions, and both ends of the range. */
static bool f16_rounding_case(const struct self_test_params *params, struct self_test_case *out)
{
    static const double x[] = {2049, -2051, 2051.5, 65519, 65520, 0x1p-25, 0x3p-25};
    static const double answer[] = {2048, -2052, 2052, 65504, INFINITY, 0, 0x1p-23};
    return map_case(params, "f16(x)", x, answer, COUNT_OF(x), out);
}

/* Quotients are corrected by a residual, which is exact only if fma rounds once. */
static bool fused_fma_case(const struct self_test_params *params, struct self_test_case *out)
{
    enum { COUNT = 64 };
    double *x = ARENA_NEW(params->arena, double, COUNT);
    double *answer = ARENA_NEW(params->arena, double, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        x[i] = (double)(i + 1);
        answer[i] = (float)(1000 / x[i]);
    }
    return map_case(params, "1000 / x", x, answer, COUNT, out);
}

static bool native_rsqrt_case(const struct self_test_params *params, struct self_test_case *out)
{
    static const double x[] = {0x1p-130, 0.0, -0.0, -1, INFINITY, NAN};
    static const double answer[] = {0x1p65, INFINITY, -INFINITY, NAN, 0, NAN};
    return map_case(params, "rsqrt(x)", x, answer, COUNT_OF(x), out);
}

static bool native_log_case(const struct self_test_params *params, struct self_test_case *out)
{
    static const double x[] = {0x1p-130, 0.0, -0.0, -1, INFINITY, NAN};
    static const double answer[] = {-90, -INFINITY, -INFINITY, NAN, INFINITY, NAN};
    return map_case(params, "log(x)", x, answer, COUNT_OF(x), out);
}

static bool f64_case(const struct self_test_params *params, struct self_test_case *out)
{
    static const double x[] = {1e-200, 0.1, 1 / 3.0, 0.7, 2.5, 30.1, 700.3};
    double *answer = ARENA_NEW(params->arena, double, COUNT_OF(x));
    for (size_t i = 0; i < COUNT_OF(x); i++)
        answer[i] = exp(x[i]) * log(x[i]) / sqrt(x[i]);
    map_case(params, "exp(x) * log(x) / sqrt(x)", x, answer, COUNT_OF(x), out);
    out->tolerance = 1e-13;
    return true;
}

/* Long enough for every lane of several subgroups to hold a part. */
static bool sum_case(const struct self_test_params *params, struct self_test_case *out)
{
    enum { LENGTH = 4001 };
    double *x = ARENA_NEW(params->arena, double, LENGTH);
    double *sum = ARENA_NEW(params->arena, double, 1);
    for (size_t i = 0; i < LENGTH; i++) {
        x[i] = (double)i;
        *sum += x[i];
    }
    const struct array_type type = {DTYPE_F32, {1, {LENGTH}}};
    *out = (struct self_test_case){
        .op = {OP_REDUCE, .reduce = {.fn = FN_SUM, .x = operand_of(params->arena, x, type)}},
        .answer = sum,
        .count = 1};
    return true;
}

/* The last variant is the smallest, and so the quickest to compile. */
static const char *last_kernel(const struct caps *caps, const char *prefix)
{
    const char *name = NULL;
    const struct plan_variants list = plan_variants_of(caps);
    for (size_t i = 0; i < list.count; i++)
        if (strncmp(list.items[i].name, prefix, strlen(prefix)) == 0)
            name = list.items[i].name;
    return name;
}

/* The square of a matrix of whole numbers, whose sums are exact in 32 bits but not in 16. */
static bool square_case(const struct self_test_params *params, struct self_test_case *out)
{
    const size_t side = 40, count = side * side;
    double *a = ARENA_NEW(params->arena, double, count);
    double *square = ARENA_NEW(params->arena, double, count);
    bool is_i8 = params->dtype == DTYPE_I8;
    for (size_t i = 0; i < count; i++)
        a[i] = (double)(i * i % 251) + (is_i8 ? INT8_MIN : 0);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < side; k++)
            square[i] += a[i / side * side + k] * a[k * side + i % side];

    const struct operand *operand =
        operand_of(params->arena, a, (struct array_type){params->dtype, {2, {side, side}}});
    const struct op op = {OP_MATMUL, .matmul = {.a = operand,
                                                .b = operand,
                                                .dtype = is_i8 ? DTYPE_I32 : DTYPE_F32,
                                                .kernel = last_kernel(params->caps, "tensor_")}};
    *out = (struct self_test_case){.op = op, .answer = square, .count = count};
    return op.matmul.kernel != NULL;
}

/* The product shifts the columns left. Small elements have low halves that are subnormal in f16. */
static bool split_product_case(const struct self_test_params *params, struct self_test_case *out)
{
    /* A CPU device never chooses these kernels, and would take seconds to compile them. */
    if (params->caps->type == DEVICE_CPU)
        return false;
    const size_t side = 40, count = side * side;
    double *a = ARENA_NEW(params->arena, double, count);
    double *shift = ARENA_NEW(params->arena, double, count);
    double *answer = ARENA_NEW(params->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        size_t left = i / side * side + (i + side - 1) % side;
        answer[left] = a[i] = ldexp(1 + ldexp((double)(i * i % 1021), -20), -(int)(i % 15));
        shift[i] = i / side == (i + 1) % side;
    }
    const struct array_type type = {DTYPE_F32, {2, {side, side}}};
    const struct op op = {OP_MATMUL, .matmul = {.a = operand_of(params->arena, a, type),
                                                .b = operand_of(params->arena, shift, type),
                                                .kernel = last_kernel(params->caps, "split_")}};
    *out = (struct self_test_case){.op = op, .answer = answer, .count = count};
    return op.matmul.kernel != NULL;
}

static bool fragment_case(const struct self_test_params *params, struct self_test_case *out)
{
    bool bf16 = params->dtype == DTYPE_BF16;
    size_t count = fragment_probe_count(params->caps);
    *out = (struct self_test_case){.planner =
                                       bf16 ? fragment_probe_plan_bf16 : fragment_probe_plan_f16,
                                   .answer = ARENA_NEW(params->arena, double, count),
                                   .count = count};
    return !bf16 || caps_has(params->caps, FEATURE_BF16_MATRICES);
}

static bool long_loop_case(const struct self_test_params *params, struct self_test_case *out)
{
    double *answer = ARENA_NEW(params->arena, double, 1);
    *answer = loop_probe_answer();
    *out = (struct self_test_case){.planner = loop_probe_plan, .answer = answer, .count = 1};
    return true;
}

const struct self_test_probe self_test_probes[] = {
    {FEATURE_PRESERVE_NAN, "in the self-test, the driver lost a NaN or an infinity in f16",
     special_values_case, DTYPE_F16},
    {FEATURE_PRESERVE_NAN, "in the self-test, the driver lost a NaN or an infinity in f32",
     special_values_case, DTYPE_F32},
    {FEATURE_PRESERVE_NAN, "in the self-test, the driver lost a NaN or an infinity in f64",
     special_values_case, DTYPE_F64},
    {FEATURE_SUBNORMALS, "in the self-test, the driver flushed a subnormal f32 to zero",
     subnormals_case, DTYPE_F32},
    {FEATURE_SUBNORMALS, "in the self-test, the driver flushed a subnormal f64 to zero",
     subnormals_case, DTYPE_F64},
    {FEATURE_F16_ROUNDING, "in the self-test, a conversion to f16 did not round to nearest even",
     f16_rounding_case, DTYPE_F32},
    {FEATURE_NATIVE_MATH, "in the self-test, fma was not fused", fused_fma_case, DTYPE_F32},
    {FEATURE_NATIVE_MATH, "in the self-test, inversesqrt got a special value wrong",
     native_rsqrt_case, DTYPE_BF16},
    {FEATURE_NATIVE_MATH, "in the self-test, log2 got a special value wrong", native_log_case,
     DTYPE_BF16},
    {FEATURE_F64, "in the self-test, f64 functions were off by more than 1e-13", f64_case,
     DTYPE_F64},
    {FEATURE_SUBGROUPS, "in the self-test, a sum across subgroups was wrong", sum_case, DTYPE_F32},
    {FEATURE_COOPERATIVE_MATRIX, "in the self-test, a product of cooperative matrices was wrong",
     square_case, DTYPE_F16},
    {FEATURE_BF16_MATRICES, "in the self-test, a product of bf16 on tensor cores was wrong",
     square_case, DTYPE_BF16},
    {FEATURE_I8_MATRICES, "in the self-test, a product of i8 on tensor cores was wrong",
     square_case, DTYPE_I8},
    {FEATURE_PACKED_MATRICES, "in the self-test, a product of f32 split into f16 was wrong",
     split_product_case, DTYPE_F32},
    {FEATURE_FRAGMENT_LAYOUT, "in the self-test, cooperative matrices of f16 had an unknown layout",
     fragment_case, DTYPE_F16},
    {FEATURE_FRAGMENT_LAYOUT,
     "in the self-test, cooperative matrices of bf16 had an unknown layout", fragment_case,
     DTYPE_BF16},
    {FEATURE_LONG_LOOPS,
     "in the self-test, the driver ended a long loop early, as Mesa 22 does after 65,535 "
     "iterations; built-in kernels loop less than that",
     long_loop_case, DTYPE_NONE},
};
const size_t self_test_count = COUNT_OF(self_test_probes);

static bool matches(double value, double answer, double tolerance)
{
    if (!isfinite(answer))
        return isnan(answer) ? isnan(value) : value == answer;
    return fabs(value - answer) <= tolerance * fabs(answer);
}

bool self_test_case_accepts(const struct self_test_case *test_case, const struct tensor *result)
{
    if (shape_count(&result->type.shape) != test_case->count)
        return false;
    const char *element = result->data;
    for (size_t i = 0; i < test_case->count; i++, element += dtype_size(result->type.dtype)) {
        double value;
        dtype_convert(&value, DTYPE_F64, element, result->type.dtype, 1);
        if (!matches(value, test_case->answer[i], test_case->tolerance))
            return false;
    }
    return true;
}
