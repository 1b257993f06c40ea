/* The calls in an expression of gpuctl eval that are ops of their own, such as sum(x, axis=0). */
#pragma once

#include <gpuserve.h>

#include "proto/expr/expr.h"

struct eval_call {
    const char *name;
    const char *op;
    const char *keywords[3]; /* The arguments after x. The first may be given by position. */
    bool takes_dtype;
};

/* Finds what a CALL node is, and checks that its first argument is the array. */
MUST_USE enum status eval_call_find(const struct expr *expr, const struct expr_node *node,
                                    const struct eval_call **out, struct error *err);

/* Where an op's result goes, and its dtype unless that is GPUSERVE_DTYPE_NONE. */
struct eval_target {
    const char *out;
    gpuserve_dtype dtype;
};

/* Reads the call's arguments after the array `x`, and adds its op. */
MUST_USE enum status eval_call_add(const struct eval_call *call, const struct expr *expr,
                                   const struct expr_node *node, gpuserve_operand x,
                                   struct eval_target target, gpuserve_ops *ops, struct error *err);
