/* The values inside one expression, and what its functions make of them. */
#pragma once

#include "plan/graph.h"

struct value {
    /* Its dtype is `dtype`, except that f16 and bf16 are not rounded until the expression ends.
     * NULL while the value is still a bare tensor, which is converted once it is known what to. */
    struct node *node;
    struct bare *bare;
    enum dtype dtype;
    bool weak;    /* Made from bare operands alone, so it takes the dtype of what is beside it. */
    bool literal; /* A number in the expression's own text. */
};

/* What the op as a whole says about parts of its expression that have nothing typed in them. */
struct value_context {
    struct graph *graph;
    enum dtype weak_float;    /* To work on bare numbers in: f64 if anything in the op is. */
    bool weak_integers;       /* Whether bare integers stay so: if anything in the op is one. */
    enum dtype integer_float; /* What integers become when a float is needed. */
};

struct value value_of_node(struct node *node);
/* The tensor's data is borrowed. */
struct value value_of_bare(struct graph *graph, const struct tensor *tensor);

MUST_USE enum status value_apply(const struct value_context *context, enum function function,
                                 const struct value *args, struct value *out, struct error *err);

/* An explicit cast, which cannot fail: it rounds, wraps or saturates. */
struct value value_cast(struct graph *graph, const struct value *value, enum dtype dtype);

/* A node for a bare tensor, whose values must survive the conversion. */
MUST_USE enum status value_convert_bare(struct graph *graph, const struct tensor *bare,
                                        enum dtype dtype, struct node **out, struct error *err);
