/* The kernel nodes that select or update elements by index. Index arrays are i64 or u64. */
#pragma once

#include "plan/graph/graph.h"

/* As numpy.take. `shape` is x's shape, with the index's in place of the axis. */
struct node *gather_node(struct graph *graph, struct node *x, struct node *index, unsigned axis,
                         const struct shape *shape);

/* As numpy.add.at on a copy. `index` is 1-D, and `updates` has its length along the axis. */
struct node *scatter_add_node(struct graph *graph, struct node *x, struct node *index,
                              struct node *updates, unsigned axis);
