/* Decides which nodes are stored in memory. All others are fused into the step that reads them. */
#pragma once

#include "plan/graph/graph.h"

/* Sets the members of struct node that belong to this pass. */
void fusion_analyse(struct graph *graph);

/* How much code may be fused into this stored node's step. */
unsigned fusion_code_limit(const struct node *group);

/* Whether a transpose leaves rows so long that a kernel may store its result through it. */
bool fusion_moves_whole_rows(const struct reindex *reindex);
