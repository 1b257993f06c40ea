/* Shortens the rows of a partial sort by radix selection, so that less is left to sort. */
#pragma once

#include "plan/kernels/sort/pass.h"

/* Drops entries that cannot be among the first params->keep of their rows, for as long as that
 * costs less than sorting them. It may add no steps. */
void select_add_steps(struct sorter *sorter);
