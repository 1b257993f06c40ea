/* The shape rules of softmax and the norms, which work on each row of their input. */
#include <math.h>

#include "plan/kernels/rowwise/rowwise.h"
#include "plan/ops/checker.h"

/* The fields of any of these ops. Those that an op lacks are NULL. */
struct rowwise_fields {
    const struct operand *x, *weight, *bias;
    const struct number *eps;
    const char *kernel;
    int64_t axis;
};

/* Reads x, and finds the dtype of the result: that of all the operands, or f32 for integers. */
static enum status read_input(struct checker *checker, const struct rowwise_fields *op,
                              struct node **x, enum dtype *dtype, struct error *err)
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
    if (!shape_broadcasts_to(&by->type.shape, &type->shape))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "shape %s does not broadcast to that of x, %s; give one value for each "
                         "place along the last axis",
                         shape_text(&by->type.shape).chars, shape_text(&type->shape).chars);
    struct graph *graph = checker->graph;
    *y = graph_apply(graph, function, *y, graph_cast(graph, by, type->dtype), NULL);
    return STATUS_OK;
}

static enum status add_rows(struct checker *checker, enum rowwise_kind kind,
                            const struct rowwise_fields *op, struct error *err)
{
    struct node *x = NULL;
    enum dtype dtype = DTYPE_NONE;
    TRY(read_input(checker, op, &x, &dtype, err));

    struct rowwise_options options = {.kind = kind};
    double eps = op->eps ? number_as_f64(op->eps) : 0;
    TRY_FIELD("axis", axis_resolve(op->axis, &x->type.shape, &options.axis, err));
    if (!isfinite(eps) || eps < 0)
        return field_error(err, "eps", STATUS_INVALID_ARGUMENT,
                           "eps is %g, and must be a finite number, 0 or more", eps);
    if (op->kernel)
        TRY_FIELD("kernel", rowwise_find_variant(checker->caps, op->kernel, &options.variant, err));

    struct graph *graph = checker->graph;
    /* Rounding a wide integer to f32 would lose the differences that these ops depend on. */
    enum dtype working = dtype_promote(dtype, dtype_real(x->type.dtype, checker->caps));
    options.narrow_result = dtype_computed(dtype) != dtype;
    options.in_range = x->type.dtype == DTYPE_F16;
    struct node *y =
        rowwise_node(graph, graph_cast(graph, x, dtype_computed(working)), eps, &options);
    TRY_FIELD("weight", adjust(checker, FUNCTION_MULTIPLY, op->weight, &y, err));
    TRY_FIELD("bias", adjust(checker, FUNCTION_ADD, op->bias, &y, err));
    return checker_result_as(checker, y, DTYPE_NONE, dtype, err);
}

enum status shape_rule_softmax(struct checker *checker, const struct softmax_op *op,
                               struct error *err)
{
    const struct rowwise_fields fields = {op->x, .kernel = op->kernel, .axis = op->axis};
    return add_rows(checker, ROWWISE_SOFTMAX, &fields, err);
}

enum status shape_rule_log_softmax(struct checker *checker, const struct log_softmax_op *op,
                                   struct error *err)
{
    const struct rowwise_fields fields = {op->x, .kernel = op->kernel, .axis = op->axis};
    return add_rows(checker, ROWWISE_LOG_SOFTMAX, &fields, err);
}

enum status shape_rule_layer_norm(struct checker *checker, const struct layer_norm_op *op,
                                  struct error *err)
{
    const struct rowwise_fields fields = {op->x, op->weight, op->bias, op->eps, op->kernel, -1};
    return add_rows(checker, ROWWISE_LAYER_NORM, &fields, err);
}

enum status shape_rule_rms_norm(struct checker *checker, const struct rms_norm_op *op,
                                struct error *err)
{
    const struct rowwise_fields fields = {op->x, op->weight, op->bias, op->eps, op->kernel, -1};
    return add_rows(checker, ROWWISE_RMS_NORM, &fields, err);
}
