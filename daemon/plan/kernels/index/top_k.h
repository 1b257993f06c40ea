/* The kernel node for the largest or smallest elements along the last axis. */
#pragma once

#include "plan/graph/graph.h"

/* The axis has at least k elements. `indices` may be NULL; if not, it gets the positions' node. */
struct node *top_k_node(struct graph *graph, struct node *x, uint64_t k, bool largest,
                        struct node **indices);
