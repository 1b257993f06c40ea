/* The node for softmax and the norms, which scale each row of an array by a summary of that row.
 * A row here is the elements along one axis, which need not be the last. */
#pragma once

#include "plan/graph/graph.h"
#include "plan/kernels/rowwise/choice.h"

enum rowwise_kind { ROWWISE_SOFTMAX, ROWWISE_LOG_SOFTMAX, ROWWISE_LAYER_NORM, ROWWISE_RMS_NORM };

struct rowwise_options {
    enum rowwise_kind kind;
    unsigned axis;
    bool in_range;                         /* No square of an element can overflow or underflow. */
    bool narrow_result;                    /* It will be rounded to f16 or bf16. */
    const struct rowwise_variant *variant; /* NULL lets the planner choose. */
};

/* x is f32 or f64, and the result has its type. Weight and bias are left to the caller. The node's
 * arguments are x and the root of eps. */
struct node *rowwise_node(struct graph *graph, struct node *x, double eps,
                          const struct rowwise_options *options);
