/* The calls in an expression of gpuctl eval that are ops of their own, such as sum(x, axis=0). */
#pragma once

#include "proto/expr/expr.h"
#include "proto/text/text.h"

struct eval_call {
    const char *name;
    const char *op;
    const char *fields[3]; /* Those that follow x. The first may be given by position. */
    bool takes_dtype;
};

/* Finds what a CALL is, and checks that it starts with its x. */
MUST_USE enum status eval_call_find(const struct expr *expr, const struct expr_node *node,
                                    const struct eval_call **out, struct error *err);

/* Appends `,"field":value` to a job for all but the op and its x. The daemon judges the values. */
MUST_USE enum status eval_call_add_fields(const struct eval_call *call, const struct expr *expr,
                                          const struct expr_node *node, struct text *job,
                                          struct error *err);
