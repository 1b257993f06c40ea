/* The nodes that reduce some of an array's axes. */
#pragma once

#include "plan/graph.h"

/* x is f32, f64, i64 or u64, and so is the result, in which the reduced axes have an extent of 1.
 */
struct node *reduce_sum(struct graph *graph, struct node *x, const bool reduced[SHAPE_MAX_RANK]);

/* As plan_variant_next, for reductions alone. */
bool reduce_variant_next(size_t *cursor, struct plan_variant *out);
