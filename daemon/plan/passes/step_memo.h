/* Memoises a kernel's steps, which a model repeats in each layer. Generating their code is most of
 * the cost of planning, and does not depend on which memory or scalars the kernel uses. */
#pragma once

#include "plan/graph/graph.h"

/* Has the effect of the kernel's add_steps. `known` starts zeroed, and the caller frees it. */
void step_memo_add_steps(struct builder *builder, struct table *known, const struct node *kernel,
                         const struct elementwise *args, const struct storer *storers);
