/* The reduce op. */
#include "plan/arguments.h"
#include "plan/planner.h"
#include "plan/reduce.h"

enum status plan_op_REDUCE(struct planner *planner, const struct op *op, struct error *err)
{
    static const char *const names[] = {"sum"};
    size_t fn = 0;
    TRY_FIELD("fn", arguments_word("reduction", op->fn, names, COUNT_OF(names), &fn, err));
    if (!op->x == !op->expr)
        return error_set(err, STATUS_BAD_REQUEST, "reduce needs either \"x\" or \"expr\"");

    struct node *x = NULL;
    if (op->x)
        TRY_FIELD("x", planner_operand(planner, op->x, DTYPE_NONE, &x, err));
    else
        TRY(planner_expression(planner, op, DTYPE_NONE, &x, err));

    const struct shape *from = &x->type.shape;
    unsigned axes[SHAPE_MAX_RANK];
    bool reduced[SHAPE_MAX_RANK] = {0};
    if (op->axis)
        TRY_FIELD("axis", arguments_axes(op->axis, from, axes, err));
    for (size_t i = 0; i < (op->axis ? op->axis->count : from->rank); i++)
        reduced[op->axis ? axes[i] : i] = true;
    struct shape shape = {0};
    for (unsigned i = 0; i < from->rank; i++)
        if (!reduced[i] || op->keepdims)
            shape.dims[shape.rank++] = reduced[i] ? 1 : from->dims[i];

    enum dtype dtype = x->type.dtype;
    if (!dtype_is_float(dtype))
        dtype = dtype_kind(dtype) == DTYPE_KIND_UNSIGNED ? DTYPE_U64 : DTYPE_I64;
    struct graph *graph = planner->graph;
    struct node *sum = reduce_sum(graph, graph_cast(graph, x, dtype_computed(dtype)), reduced);
    sum = graph_cast(graph, graph_reshape(graph, sum, &shape), op->dtype ? op->dtype : dtype);
    return planner_result(planner, op, sum, err);
}
