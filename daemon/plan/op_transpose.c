/* The transpose op. */
#include "plan/planner.h"

enum status plan_op_TRANSPOSE(struct planner *planner, const struct op *op, struct error *err)
{
    struct view x;
    TRY_FIELD("x", planner_operand(planner, op->x, DTYPE_NONE, &x, err));
    const struct shape *shape = &x.type.shape;

    unsigned order[SHAPE_MAX_RANK];
    for (unsigned i = 0; i < shape->rank; i++)
        order[i] = shape->rank - 1 - i;
    if (op->axes && op->axes->count != shape->rank)
        TRY_FIELD("axes", error_set(err, STATUS_INVALID_ARGUMENT,
                                    "x is %s, and axes has %zu entries; it needs one for each of "
                                    "the %u axes",
                                    shape_text(shape).chars, op->axes->count, shape->rank));
    if (op->axes)
        TRY_FIELD("axes", planner_axes(op->axes, shape, order, err));

    struct view result = view_permute(&x, order);
    return planner_result_view(planner, &result, err);
}
