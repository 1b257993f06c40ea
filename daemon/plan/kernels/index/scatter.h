/* The nodes for numpy.add.at, on a copy. */
#pragma once

#include "plan/graph/graph.h"

/* `index` is 1-D, and i64 or u64. `updates` has x's shape, with the index's length along the
 * axis. */
struct node *scatter_add_node(struct graph *graph, struct node *x, struct node *index,
                              struct node *updates, unsigned axis);
