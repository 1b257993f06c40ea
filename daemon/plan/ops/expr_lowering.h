/* Lowers the functions of one expression to graph nodes, and works out the dtype of each value. */
#pragma once

#include "plan/graph/graph.h"

struct expr_value {
    /* The node's dtype is `dtype`, or a wider float that is not rounded until the expression ends.
     * The node is NULL while the value is a bare tensor, which is converted once its dtype is
     * known. */
    struct node *node;
    struct bare *bare;
    enum dtype dtype;
    bool weak;    /* Made from bare operands alone, so it takes the dtype of what is beside it. */
    bool implied; /* An f64 made from integers. Like them, it takes the dtype of a float beside it.
                   */
    bool literal; /* A number in the expression's own text. */
};

/* What the op as a whole says about parts of its expression that have no typed float in them. */
struct value_context {
    struct graph *graph;
    bool has_f64;            /* Whether the device has f64. */
    bool weak_integers;      /* Bare integers stay integers, because the op has some integer. */
    enum dtype weak_float;   /* The dtype in which to work on bare numbers alone. */
    enum dtype narrow_float; /* What bool and integers of up to 16 bits become if they must. */
    enum dtype wide_float;   /* The same for wider integers. */
};

struct expr_value value_of_node(struct node *node);
/* The tensor's data is borrowed. */
struct expr_value value_of_bare(struct graph *graph, const struct tensor *tensor);

/* Makes integers of a bare value's elements, if all are whole. Call it for each copy of the value,
 * before any is used. */
void value_hold_if_whole(struct graph *graph, struct expr_value *value);

MUST_USE enum status value_apply(const struct value_context *context, enum function function,
                                 const struct expr_value *args, struct expr_value *out,
                                 struct error *err);

/* Makes a result of value_apply that is f16 or bf16 use its function's version in
 * kernels/lib/math/quick.glsl, if there is one. The whole expression must be as narrow. */
void value_prefer_quick(const struct expr_value *call, enum function function);

/* Gives the dtype of a weak value that has nothing beside it. With `exact`, that is the dtype in
 * which it was computed. */
enum dtype value_dtype_alone(const struct expr_value *value, bool exact, const struct caps *caps);

/* An explicit cast, which cannot fail: it rounds, wraps or saturates. */
struct expr_value value_cast(struct graph *graph, const struct expr_value *value, enum dtype dtype);

/* Makes a node of a bare tensor. Fails if `dtype` cannot hold its values. */
MUST_USE enum status value_convert_bare(struct graph *graph, const struct tensor *bare,
                                        enum dtype dtype, struct node **out, struct error *err);
