/* The kernel node for numpy.take. */
#pragma once

#include "plan/graph/graph.h"

/* `index` is i64 or u64, and `shape` is x's with the index's in place of the axis. */
struct node *gather_node(struct graph *graph, struct node *x, struct node *index, unsigned axis,
                         const struct shape *shape);
