/* Stable sorts along the last axis, whole or partial. -0 equals 0, all NaNs are equal, and equal
 * elements stay in their order in either direction. */
#pragma once

#include "plan/graph/graph.h"

/* Also the detail of a sort or top_k node. */
struct sort_params {
    uint64_t keep; /* How many of each row's first elements to find, at most its length. */
    /* Not 0 if so many low bits of the elements, which are then unsigned, decide their order. */
    unsigned low_bits;
    bool descending;
    bool nan_first; /* Otherwise NaN comes last, in either direction. */
    bool with_positions;
};

/* Sorts x, which is not empty. storers[0] takes the values. With positions, storers[1] takes those,
 * and has no epilogue. */
void sort_add_steps(struct builder *builder, const struct sort_params *params,
                    const struct elementwise *x, const struct storer *storers);

/* x sorted along its last axis, with NaN last. Unless `indices` is NULL, it gets the node for the
 * positions that the elements came from, as i64. */
struct node *sort_node(struct graph *graph, struct node *x, bool descending, struct node **indices);

/* The same for the k largest or smallest, where NaN ranks highest. The axis has at least k
 * elements. */
struct node *top_k_node(struct graph *graph, struct node *x, uint64_t k, bool largest,
                        struct node **indices);
