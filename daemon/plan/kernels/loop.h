/* The steps that open and close a loop. */
#pragma once

#include "plan/graph/graph.h"

void loop_begin(struct builder *builder, struct loop_nodes *loop);
/* `until` is a 0-d bool, or NULL. */
void loop_end(struct builder *builder, struct loop_nodes *loop, const struct elementwise *until);
