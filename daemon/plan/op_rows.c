/* Softmax and the norms. */
#include "plan/planner.h"

enum status plan_op_SOFTMAX(struct planner *planner, const struct op *op, struct error *err)
{
    (void)planner;
    (void)op;
    return error_set(err, STATUS_UNSUPPORTED, "this op has no kernel yet");
}

enum status plan_op_LAYER_NORM(struct planner *planner, const struct op *op, struct error *err)
{
    (void)planner;
    (void)op;
    return error_set(err, STATUS_UNSUPPORTED, "this op has no kernel yet");
}

enum status plan_op_RMS_NORM(struct planner *planner, const struct op *op, struct error *err)
{
    (void)planner;
    (void)op;
    return error_set(err, STATUS_UNSUPPORTED, "this op has no kernel yet");
}
