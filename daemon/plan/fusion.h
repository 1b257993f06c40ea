/* Decides which nodes go to memory. All others are folded into the step that reads them. */
#pragma once

#include "plan/graph.h"

/* Fills in the findings of every node. */
void fusion_analyse(struct graph *graph);
