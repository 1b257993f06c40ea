/* Offers a product the elementwise work and the norms that compute its operands. Such a node is
 * *offered* if only products read it. It is then stored only once one of them declines. */
#pragma once

#include "plan/graph/graph.h"

/* Takes the product's arguments, and replaces loads of offered nodes by their expressions wherever
 * the product's kernel can evaluate those. */
void prologue_substitute(struct builder *builder, struct node *product, struct elementwise *args);
