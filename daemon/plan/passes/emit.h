/* Turns a graph that fusion.c has analysed into the plan's inputs, outputs and steps. */
#pragma once

#include "plan/graph/graph.h"

/* Afterwards, each wanted node's `region` is the memory that holds it. Returns NULL, or else a
 * node that would have to be stored but is too large for a buffer, which leaves no usable plan. */
const struct node *emit_graph(struct builder *builder, struct graph *graph);

/* Fills in each step's list of ops, for `explain`. */
void emit_explanation(struct builder *builder, const struct graph *graph);
