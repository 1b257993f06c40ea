/* Saves working out a kernel's steps again for each layer of a model. Writing their code is most of
 * the cost of planning, and it depends on everything about the kernel but which memory it uses. */
#pragma once

#include "plan/graph/graph.h"

/* As the kernel's own add_steps. `known` starts zeroed, and the caller frees it. */
void step_memo_add_steps(struct builder *builder, struct table *known, const struct node *kernel,
                         const struct elementwise *args, const struct storer *storers);
