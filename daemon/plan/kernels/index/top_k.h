/* The kernel node for the largest or smallest elements along the last axis. */
#pragma once

#include "plan/graph/graph.h"

/* The axis has at least k elements. Unless `indices` is NULL, it gets the node for where they were.
 */
struct node *top_k_node(struct graph *graph, struct node *x, uint64_t k, bool largest,
                        struct node **indices);
