/* What the code for each op works with: the names in scope, and a place for its result. */
#pragma once

#include "plan/sink.h"
#include "plan/view.h"

struct planner {
    const struct plan_params *params;
    struct builder builder;
    struct table names; /* Each that has been read or written, to its struct name. */
    size_t op_index;
};

/* A bare operand takes the dtype `beside`, or its default with DTYPE_NONE. */
MUST_USE enum status planner_operand(struct planner *planner, const struct operand *operand,
                                     enum dtype beside, struct view *out, struct error *err);

/* Dense memory for the current op's result, which is bound to its `out`. Read all operands first.
 */
MUST_USE enum status planner_result(struct planner *planner, const struct array_type *type,
                                    struct sink *out, struct error *err);
/* Makes an existing view the current op's result, copying it only if it must outlive the job. */
MUST_USE enum status planner_result_view(struct planner *planner, const struct view *view,
                                         struct error *err);

/* A dense copy in scratch memory. */
struct view planner_copy(struct planner *planner, const struct view *view, enum dtype dtype);

/* Checks axes against a rank, counting negative ones from the end, and refuses repeats. */
MUST_USE enum status planner_axes(const struct integers *given, const struct shape *shape,
                                  unsigned out[SHAPE_MAX_RANK], struct error *err);

/* Runs `call`, and blames a failure on one of the op's fields. */
#define TRY_FIELD(field, call)                                                                     \
    do {                                                                                           \
        if ((call) != STATUS_OK)                                                                   \
            return error_within(err, "/" field);                                                   \
    } while (0)

/* One for each op in proto/ops.def: checks it, and adds its steps. */
#define OP(name, text)                                                                             \
    MUST_USE enum status plan_op_##name(struct planner *planner, const struct op *op,              \
                                        struct error *err);
#define FIELD(op, member, type, need)
#include "proto/ops.def"
#undef FIELD
#undef OP
