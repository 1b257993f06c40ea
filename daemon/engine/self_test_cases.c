/* Each probe's inputs, and its answer as the host works it out. */
#include "engine/self_test_cases.h"

#include <float.h>
#include <math.h>
#include <string.h>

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

static struct op map_of(struct arena *arena, const char *expr, const double *x, enum dtype dtype,
                        size_t count)
{
    static const char *const keys[] = {"x"};
    const struct operand *operand = operand_of(arena, x, (struct array_type){dtype, {1, {count}}});
    struct inputs *inputs = ARENA_NEW(arena, struct inputs, 1);
    *inputs = (struct inputs){keys, {operand, 1}};
    return (struct op){OP_MAP, .map = {.expr = expr, .inputs = inputs}};
}

/* A compiler that assumes finite numbers takes x == x for true, and x - x for 0. */
static bool pose_special_values(enum dtype dtype, struct arena *arena, struct self_test_case *out)
{
    static const double x[] = {NAN, INFINITY, 0.0, -0.0, 2};
    static const double answer[] = {7, NAN, INFINITY, -INFINITY, 0.5};
    const char *expr = "where(x == x, x - x + 1 / x, 7)";
    *out = (struct self_test_case){.op = map_of(arena, expr, x, dtype, COUNT_OF(x)),
                                   .answer = answer,
                                   .count = COUNT_OF(answer)};
    return true;
}

static bool pose_special_f16(const struct caps *caps, struct arena *arena,
                             struct self_test_case *out)
{
    (void)caps;
    return pose_special_values(DTYPE_F16, arena, out);
}

static bool pose_special_f32(const struct caps *caps, struct arena *arena,
                             struct self_test_case *out)
{
    (void)caps;
    return pose_special_values(DTYPE_F32, arena, out);
}

static bool pose_special_f64(const struct caps *caps, struct arena *arena,
                             struct self_test_case *out)
{
    return caps_has(caps, FEATURE_F64) && pose_special_values(DTYPE_F64, arena, out);
}

/* `least` is the dtype's least normal number. */
static bool pose_subnormals(enum dtype dtype, double least, struct arena *arena,
                            struct self_test_case *out)
{
    const double x[] = {least / 1024, least / 2, least};
    double *answer = ARENA_NEW(arena, double, COUNT_OF(x));
    for (size_t i = 0; i < COUNT_OF(x); i++)
        answer[i] = x[i] * 0.75;
    const char *expr = "where(x > 0, x * 0.5 + x / 4, 7)";
    *out = (struct self_test_case){
        .op = map_of(arena, expr, x, dtype, COUNT_OF(x)), .answer = answer, .count = COUNT_OF(x)};
    return true;
}

static bool pose_subnormal_f32(const struct caps *caps, struct arena *arena,
                               struct self_test_case *out)
{
    (void)caps;
    return pose_subnormals(DTYPE_F32, FLT_MIN, arena, out);
}

static bool pose_subnormal_f64(const struct caps *caps, struct arena *arena,
                               struct self_test_case *out)
{
    return caps_has(caps, FEATURE_F64) && pose_subnormals(DTYPE_F64, DBL_MIN, arena, out);
}

static bool pose_f64(const struct caps *caps, struct arena *arena, struct self_test_case *out)
{
    (void)caps;
    static const double x[] = {1e-200, 0.1, 1 / 3.0, 0.7, 2.5, 30.1, 700.3};
    double *answer = ARENA_NEW(arena, double, COUNT_OF(x));
    for (size_t i = 0; i < COUNT_OF(x); i++)
        answer[i] = exp(x[i]) * log(x[i]) / sqrt(x[i]);
    const char *expr = "exp(x) * log(x) / sqrt(x)";
    *out = (struct self_test_case){.op = map_of(arena, expr, x, DTYPE_F64, COUNT_OF(x)),
                                   .answer = answer,
                                   .count = COUNT_OF(x),
                                   .tolerance = 1e-13};
    return true;
}

/* Long enough for every lane of several subgroups to hold a part. */
static bool pose_sum(const struct caps *caps, struct arena *arena, struct self_test_case *out)
{
    (void)caps;
    enum { LENGTH = 4001 };
    double *x = ARENA_NEW(arena, double, LENGTH);
    double *sum = ARENA_NEW(arena, double, 1);
    for (size_t i = 0; i < LENGTH; i++) {
        x[i] = (double)i;
        *sum += x[i];
    }
    const struct array_type type = {DTYPE_F32, {1, {LENGTH}}};
    *out = (struct self_test_case){
        .op = {OP_REDUCE, .reduce = {.fn = FN_SUM, .x = operand_of(arena, x, type)}},
        .answer = sum,
        .count = 1};
    return true;
}

/* The last is the smallest, and so the quickest to compile. */
static const char *last_kernel(const struct caps *caps, const char *prefix)
{
    const char *name = NULL;
    const struct plan_variants list = plan_variants_of(caps);
    for (size_t i = 0; i < list.count; i++)
        if (strncmp(list.items[i].name, prefix, strlen(prefix)) == 0)
            name = list.items[i].name;
    return name;
}

/* The square of a matrix of whole numbers, whose sums are exact in f32 but not in f16. */
static bool pose_square(const struct caps *caps, enum dtype dtype, struct arena *arena,
                        struct self_test_case *out)
{
    const size_t side = 40, count = side * side;
    double *a = ARENA_NEW(arena, double, count);
    double *square = ARENA_NEW(arena, double, count);
    for (size_t i = 0; i < count; i++)
        a[i] = (double)(i * i % 251);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < side; k++)
            square[i] += a[i / side * side + k] * a[k * side + i % side];

    const struct operand *operand =
        operand_of(arena, a, (struct array_type){dtype, {2, {side, side}}});
    const struct op op = {OP_MATMUL, .matmul = {.a = operand,
                                                .b = operand,
                                                .dtype = DTYPE_F32,
                                                .kernel = last_kernel(caps, "tensor_")}};
    *out = (struct self_test_case){.op = op, .answer = square, .count = count};
    return op.matmul.kernel != NULL;
}

static bool pose_f16_product(const struct caps *caps, struct arena *arena,
                             struct self_test_case *out)
{
    return pose_square(caps, DTYPE_F16, arena, out);
}

static bool pose_bf16_product(const struct caps *caps, struct arena *arena,
                              struct self_test_case *out)
{
    return pose_square(caps, DTYPE_BF16, arena, out);
}

/* Moves each column one to the left. The low halves of the smaller elements are subnormal as f16.
 */
static bool pose_split_product(const struct caps *caps, struct arena *arena,
                               struct self_test_case *out)
{
    if (caps->type ==
        DEVICE_CPU) /* It would take seconds to compile kernels that it never chooses. */
        return false;
    const size_t side = 40, count = side * side;
    double *a = ARENA_NEW(arena, double, count);
    double *shift = ARENA_NEW(arena, double, count);
    double *answer = ARENA_NEW(arena, double, count);
    for (size_t i = 0; i < count; i++) {
        size_t left = i / side * side + (i + side - 1) % side;
        answer[left] = a[i] = ldexp(1 + ldexp((double)(i * i % 1021), -20), -(int)(i % 15));
        shift[i] = i / side == (i + 1) % side;
    }
    const struct array_type type = {DTYPE_F32, {2, {side, side}}};
    const struct op op = {OP_MATMUL, .matmul = {.a = operand_of(arena, a, type),
                                                .b = operand_of(arena, shift, type),
                                                .kernel = last_kernel(caps, "split_")}};
    *out = (struct self_test_case){.op = op, .answer = answer, .count = count};
    return op.matmul.kernel != NULL;
}

static bool pose_long_loop(const struct caps *caps, struct arena *arena, struct self_test_case *out)
{
    (void)caps;
    double *answer = ARENA_NEW(arena, double, 1);
    *answer = loop_probe_answer();
    *out = (struct self_test_case){.planner = loop_probe_plan, .answer = answer, .count = 1};
    return true;
}

const struct probe cases[] = {
    {FEATURE_PRESERVE_NAN, "in the self-test, the driver lost a NaN or an infinity in f16",
     pose_special_f16},
    {FEATURE_PRESERVE_NAN, "in the self-test, the driver lost a NaN or an infinity in f32",
     pose_special_f32},
    {FEATURE_PRESERVE_NAN, "in the self-test, the driver lost a NaN or an infinity in f64",
     pose_special_f64},
    {FEATURE_SUBNORMALS, "in the self-test, the driver flushed a subnormal f32 to zero",
     pose_subnormal_f32},
    {FEATURE_SUBNORMALS, "in the self-test, the driver flushed a subnormal f64 to zero",
     pose_subnormal_f64},
    {FEATURE_F64, "in the self-test, f64 functions were off by more than 1e-13", pose_f64},
    {FEATURE_SUBGROUPS, "in the self-test, a sum across subgroups was wrong", pose_sum},
    {FEATURE_COOPERATIVE_MATRIX, "in the self-test, a product of cooperative matrices was wrong",
     pose_f16_product},
    {FEATURE_BF16_MATRICES, "in the self-test, a product of bf16 on tensor cores was wrong",
     pose_bf16_product},
    {FEATURE_PACKED_MATRICES, "in the self-test, a product of f32 split into f16 was wrong",
     pose_split_product},
    {FEATURE_LONG_LOOPS,
     "in the self-test, the driver ended a long loop early, as Mesa 22 does after 65,535 "
     "iterations; built-in kernels loop less than that",
     pose_long_loop},
};
const size_t probe_count = COUNT_OF(cases);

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
