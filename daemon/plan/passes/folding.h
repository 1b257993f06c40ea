/* Folds a reduction or a top_k into the product that it reads (see kernels/fold/fold.h). */
#pragma once

#include "plan/graph/graph.h"

/* Whether `node` can fold into `product`, a kernel that its argument's expression loads and that
 * nothing else reads. */
bool folding_applies(const struct builder *builder, const struct node *node,
                     const struct node *product);

/* Adds the steps of both nodes, given the product's arguments and the node's storers. Returns false
 * if the product turns out to have no kernel that can fold, and the node's input is too large to
 * store. */
bool folding_add_steps(struct builder *builder, const struct node *node, struct node *product,
                       const struct elementwise *args, const struct storer *storers);
