/* A graph's *structure* is all of it but the job's numbers, inline arrays and buffers' names. The
 * later passes read only the structure, so graphs that have the same one get the same steps. */
#pragma once

#include "plan/graph/graph.h"

/* Appends bytes that differ for any two structures. Call it before the other passes. */
void structure_describe(const struct graph *graph, struct text *out);
