/* The reduce op. */
#include <string.h>

#include "plan/planner.h"
#include "plan/reduce.h"

static enum status mark_axes(const struct op *op, struct reduce_problem *problem, struct error *err)
{
    const struct shape *shape = &problem->x.type.shape;
    unsigned axes[SHAPE_MAX_RANK];
    if (op->axis)
        TRY(planner_axes(op->axis, shape, axes, err));
    for (size_t i = 0; i < (op->axis ? op->axis->count : shape->rank); i++)
        problem->reduced[op->axis ? axes[i] : i] = true;
    return STATUS_OK;
}

static struct shape result_shape(const struct reduce_problem *problem, bool keepdims)
{
    const struct shape *from = &problem->x.type.shape;
    struct shape shape = {0};
    for (unsigned i = 0; i < from->rank; i++)
        if (!problem->reduced[i] || keepdims)
            shape.dims[shape.rank++] = problem->reduced[i] ? 1 : from->dims[i];
    return shape;
}

static enum dtype default_result(enum dtype x)
{
    if (dtype_kind(x) == DTYPE_KIND_FLOAT)
        return x;
    return dtype_kind(x) == DTYPE_KIND_UNSIGNED ? DTYPE_U64 : DTYPE_I64;
}

static enum status choose_computed(const struct caps *caps, enum dtype x, enum dtype result,
                                   enum dtype *out, struct error *err)
{
    if (result != default_result(x) && dtype_kind(result) != DTYPE_KIND_FLOAT)
        return error_set(err, STATUS_UNSUPPORTED, "a sum of %s can be %s or any float, but not %s",
                         dtype_name(x), dtype_name(default_result(x)), dtype_name(result));
    *out = result;
    if (dtype_kind(result) == DTYPE_KIND_FLOAT)
        *out = x == DTYPE_F64 || result == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
    if (*out == DTYPE_F64 && !caps_has(caps, FEATURE_F64))
        return error_set(err, STATUS_UNSUPPORTED, "cannot compute in f64: %s; use f32",
                         caps->why_off[FEATURE_F64]);
    return STATUS_OK;
}

enum status plan_op_REDUCE(struct planner *planner, const struct op *op, struct error *err)
{
    if (strcmp(op->fn, "sum") != 0)
        TRY_FIELD("fn", error_set(err, STATUS_INVALID_ARGUMENT,
                                  "there is no reduction \"%.64s\"; fn can be: sum", op->fn));

    struct sink sink;
    struct reduce_problem problem = {.variant = op->kernel, .sink = &sink};
    TRY_FIELD("x", planner_operand(planner, op->x, DTYPE_NONE, &problem.x, err));
    TRY_FIELD("axis", mark_axes(op, &problem, err));

    enum dtype x = problem.x.type.dtype;
    struct array_type result = {op->dtype ? op->dtype : default_result(x),
                                result_shape(&problem, op->keepdims)};
    TRY(choose_computed(planner->builder.caps, x, result.dtype, &problem.computed, err));
    TRY(planner_result(planner, &result, &sink, err));
    TRY_FIELD("kernel", reduce_plan(&planner->builder, &problem, err));
    return STATUS_OK;
}
