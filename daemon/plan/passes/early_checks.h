/* Keeps a bad position or length from spoiling a buffer that an earlier op changes in place. */
#pragma once

#include "plan/graph/graph.h"

/* Moves each such check ahead of the first update of a buffer, if elementwise work on what is known
 * by then gives its value. This renumbers the nodes, so it comes before the graph is described. */
void early_checks_hoist(struct graph *graph);
