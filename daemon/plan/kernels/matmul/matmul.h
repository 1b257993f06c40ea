/* The node that multiplies matrices. */
#pragma once

#include "plan/graph/graph.h"
#include "plan/kernels/matmul/choice.h"

/* [batch..., m, k] @ [batch..., k, n], with batches that broadcast together. */
struct matmul_factors {
    enum dtype dtype;   /* What a and b are converted to. It holds their values exactly. */
    struct node *a, *b; /* If that is a float: floats, i8 or u8. */
    /* NULL, or floats [batch..., groups, n] with b's batch and n. b is then quantised, as struct
     * matmul_scales describes. */
    struct node *scales;
    bool nibbles; /* A quantised b is u8 [batch..., k / 2, n], with two elements in each. */
};

/* The result has this shape, and is the unrounded sums, in matmul_sum_dtype. Integers wrap. */
struct node *matmul_node(struct graph *graph, const struct matmul_factors *factors,
                         const struct shape *shape, const struct matmul_options *options);

/* Adds the steps for a product within another kernel's work. The views have one dtype, f32 or f64,
 * and the storer's destination has the product's shape. */
void matmul_add_views(struct builder *builder, const struct view *a, const struct view *b,
                      const struct matmul_options *options, const struct storer *storer);

/* Where a product evaluates operands that are expressions rather than views. */
enum matmul_prologue {
    PROLOGUE_NONE,   /* In a map beforehand. */
    PROLOGUE_PACKED, /* As it packs them. */
    PROLOGUE_STAGED, /* In each workgroup of a streaming kernel, which can evaluate a norm too. */
};

/* Says what the node would do with these arguments. */
enum matmul_prologue matmul_prologue_of(const struct builder *builder, const struct node *node,
                                        const struct elementwise *args);
