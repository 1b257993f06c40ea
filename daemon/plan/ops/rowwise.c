/* Softmax and the norms. */
#include <math.h>

#include "plan/kernels/rowwise/rowwise.h"
#include "plan/ops/checker.h"
#include "plan/ops/field_checks.h"

#define DEFAULT_EPS 1e-5

/* Reads x, and finds the dtype of the result: that of all the operands, or f32 for integers. */
static enum status read_input(struct checker *checker, const struct op *op, struct node **x,
                              enum dtype *dtype, struct error *err)
{
    enum dtype beside = checker_promote(checker, DTYPE_NONE, op->weight);
    beside = checker_promote(checker, beside, op->bias);
    TRY_FIELD(
        "x", checker_operand(checker, op->x, dtype_is_float(beside) ? beside : DTYPE_NONE, x, err));
    *dtype = dtype_promote((*x)->type.dtype, beside);
    *dtype = checker_widen(checker, dtype_is_float(*dtype) ? *dtype : DTYPE_F32);
    if ((*x)->type.shape.rank == 0)
        return field_error(err, "x", STATUS_SHAPE_MISMATCH,
                           "x is a single number, and this op works along an axis; give it at "
                           "least one");
    return STATUS_OK;
}

/* Applies a weight or a bias to y, if it is given. */
static enum status adjust(struct checker *checker, enum function function,
                          const struct operand *operand, struct node **y, struct error *err)
{
    if (!operand)
        return STATUS_OK;
    const struct array_type *type = &(*y)->type;
    struct node *by = NULL;
    TRY(checker_operand_as(checker, operand, type->dtype, &by, err));

    struct shape both;
    if (!shape_broadcast(&type->shape, &by->type.shape, &both) || !shape_equal(&both, &type->shape))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "shape %s does not broadcast to that of x, %s; give one value for each "
                         "place along the last axis",
                         shape_text(&by->type.shape).chars, shape_text(&type->shape).chars);
    struct graph *graph = checker->graph;
    *y = graph_apply(graph, function, *y, graph_cast(graph, by, type->dtype), NULL);
    return STATUS_OK;
}

/* The fields that an op lacks are all absent, so the three are planned alike. */
static enum status plan_rows(struct checker *checker, const struct op *op, enum rowwise_kind kind,
                             struct error *err)
{
    struct node *x = NULL;
    enum dtype dtype = DTYPE_NONE;
    TRY(read_input(checker, op, &x, &dtype, err));

    struct rowwise_options options = {.kind = kind, .eps = number_as_f64(op->eps, DEFAULT_EPS)};
    TRY_FIELD("axis", arguments_axis(op->axis, -1, &x->type.shape, &options.axis, err));
    if (!isfinite(options.eps) || options.eps < 0)
        return field_error(err, "eps", STATUS_INVALID_ARGUMENT,
                           "eps is %g, and must be a finite number, 0 or more", options.eps);
    if (op->kernel)
        TRY_FIELD("kernel", rowwise_find_variant(checker->caps, op->kernel, &options.variant, err));

    struct graph *graph = checker->graph;
    /* Rounding a wide integer to f32 would lose the differences that these ops go by. */
    enum dtype working = dtype_promote(dtype, dtype_real(x->type.dtype, checker->caps));
    options.in_range = x->type.dtype == DTYPE_F16;
    struct node *y = rowwise_node(graph, graph_cast(graph, x, dtype_computed(working)), &options);
    TRY_FIELD("weight", adjust(checker, FUNCTION_MULTIPLY, op->weight, &y, err));
    TRY_FIELD("bias", adjust(checker, FUNCTION_ADD, op->bias, &y, err));
    return checker_result_as(checker, op, y, dtype, err);
}

enum status plan_op_SOFTMAX(struct checker *checker, const struct op *op, struct error *err)
{
    return plan_rows(checker, op, ROWWISE_SOFTMAX, err);
}

enum status plan_op_LAYER_NORM(struct checker *checker, const struct op *op, struct error *err)
{
    return plan_rows(checker, op, ROWWISE_LAYER_NORM, err);
}

enum status plan_op_RMS_NORM(struct checker *checker, const struct op *op, struct error *err)
{
    return plan_rows(checker, op, ROWWISE_RMS_NORM, err);
}
