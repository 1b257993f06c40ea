/* Turns a graph that fusion.c has been over into the plan's inputs, outputs and steps. */
#pragma once

#include "plan/graph/graph.h"

/* Afterwards, each wanted node's `region` is the memory that holds it. */
void emit_graph(struct builder *builder, struct graph *graph);

/* Tells each step which ops it does the work of. */
void emit_explanation(struct builder *builder, const struct graph *graph);
