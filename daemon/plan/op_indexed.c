/* The ops that go by indices. */
#include "plan/planner.h"

enum status plan_op_TOP_K(struct planner *planner, const struct op *op, struct error *err)
{
    (void)planner;
    (void)op;
    return error_set(err, STATUS_UNSUPPORTED, "this op has no kernel yet");
}

enum status plan_op_GATHER(struct planner *planner, const struct op *op, struct error *err)
{
    (void)planner;
    (void)op;
    return error_set(err, STATUS_UNSUPPORTED, "this op has no kernel yet");
}

enum status plan_op_SCATTER_ADD(struct planner *planner, const struct op *op, struct error *err)
{
    (void)planner;
    (void)op;
    return error_set(err, STATUS_UNSUPPORTED, "this op has no kernel yet");
}
