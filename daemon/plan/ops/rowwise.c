/* Softmax and the norms. */
#include <math.h>

#include "plan/kernels/rowwise/rowwise.h"
#include "plan/ops/checker.h"
#include "plan/ops/field_checks.h"

#define DEFAULT_EPS 1e-5

/* Reads x, and finds the dtype of the result: that of all the operands, or f32 for integers. */
static enum status read_input(struct planner *planner, const struct op *op, struct node **x,
                              enum dtype *dtype, struct error *err)
{
    enum dtype beside = planner_promote(planner, DTYPE_NONE, op->weight);
    beside = planner_promote(planner, beside, op->bias);
    TRY_FIELD(
        "x", planner_operand(planner, op->x, dtype_is_float(beside) ? beside : DTYPE_NONE, x, err));
    *dtype = dtype_promote((*x)->type.dtype, beside);
    *dtype = planner_widen(planner, dtype_is_float(*dtype) ? *dtype : DTYPE_F32);
    if ((*x)->type.shape.rank == 0)
        return field_error(err, "x", STATUS_SHAPE_MISMATCH,
                           "x is a single number, and this op works along an axis; give it at "
                           "least one");
    return STATUS_OK;
}

/* Applies a weight or a bias to y, if it is given. */
static enum status adjust(struct planner *planner, enum function function,
                          const struct operand *operand, struct node **y, struct error *err)
{
    if (!operand)
        return STATUS_OK;
    const struct array_type *type = &(*y)->type;
    struct node *by = NULL;
    TRY(planner_operand_as(planner, operand, type->dtype, &by, err));

    struct shape both;
    if (!shape_broadcast(&type->shape, &by->type.shape, &both) || !shape_equal(&both, &type->shape))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "shape %s does not broadcast to that of x, %s; give one value for each "
                         "place along the last axis",
                         shape_text(&by->type.shape).chars, shape_text(&type->shape).chars);
    struct graph *graph = planner->graph;
    *y = graph_apply(graph, function, *y, graph_cast(graph, by, type->dtype), NULL);
    return STATUS_OK;
}

/* The fields that an op lacks are all absent, so the three are planned alike. */
static enum status plan_rows(struct planner *planner, const struct op *op, enum rows_kind kind,
                             struct error *err)
{
    struct node *x = NULL;
    enum dtype dtype = DTYPE_NONE;
    TRY(read_input(planner, op, &x, &dtype, err));

    struct rows_options options = {.kind = kind, .eps = number_as_f64(op->eps, DEFAULT_EPS)};
    TRY_FIELD("axis", arguments_axis(op->axis, -1, &x->type.shape, &options.axis, err));
    if (!isfinite(options.eps) || options.eps < 0)
        return field_error(err, "eps", STATUS_INVALID_ARGUMENT,
                           "eps is %g, and must be a finite number, 0 or more", options.eps);
    if (op->kernel)
        TRY_FIELD("kernel", rows_find_variant(planner->caps, op->kernel, &options.variant, err));

    struct graph *graph = planner->graph;
    /* Rounding a wide integer to f32 would lose the differences that these ops go by. */
    enum dtype working = dtype_promote(dtype, dtype_real(x->type.dtype, planner->caps));
    options.in_range = x->type.dtype == DTYPE_F16;
    struct node *y = rows_node(graph, graph_cast(graph, x, dtype_computed(working)), &options);
    TRY_FIELD("weight", adjust(planner, FUNCTION_MULTIPLY, op->weight, &y, err));
    TRY_FIELD("bias", adjust(planner, FUNCTION_ADD, op->bias, &y, err));
    return planner_result_as(planner, op, y, dtype, err);
}

enum status plan_op_SOFTMAX(struct planner *planner, const struct op *op, struct error *err)
{
    return plan_rows(planner, op, ROWS_SOFTMAX, err);
}

enum status plan_op_LAYER_NORM(struct planner *planner, const struct op *op, struct error *err)
{
    return plan_rows(planner, op, ROWS_LAYER_NORM, err);
}

enum status plan_op_RMS_NORM(struct planner *planner, const struct op *op, struct error *err)
{
    return plan_rows(planner, op, ROWS_RMS_NORM, err);
}
