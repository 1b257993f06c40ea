/* The node that multiplies matrices of floats. */
#pragma once

#include "plan/graph/graph.h"
#include "plan/kernels/matmul/choice.h"

/* [batch..., m, k] @ [batch..., k, n], of one dtype, with batches that broadcast to give `shape`.
 * The result is the unrounded sums: f32, or f64 for f64. */
struct node *matmul_node(struct graph *graph, struct node *a, struct node *b,
                         const struct shape *shape, const struct matmul_options *options);
