/* Proves that a graph treats the rows of its batch apart, and all alike.
 *
 * It is given the graphs for two numbers of rows, so that it can tell which extents follow that
 * number. Each value must then either have one shape in both and read no row, or have a part for
 * each row that reads only that row. */
#pragma once

#include "plan/graph/graph.h"

/* `graph` has `rows` rows, at least 2, and `longer` has one more. Returns NULL and fills in a
 * row_stride (see struct plan_return) for each node; or returns the first that breaks the proof. */
const struct node *independence_prove(const struct graph *graph, const struct graph *longer,
                                      uint64_t rows, uint64_t *strides);
