/* Decides which nodes go to memory. All others are folded into the step that reads them. */
#pragma once

#include "plan/graph/graph.h"

/* Fills in the findings of every node. */
void fusion_analyse(struct graph *graph);

/* How much code may be folded into this stored node's step. */
unsigned fusion_code_limit(const struct node *group);
