/* Sorts rows that fit in one workgroup's shared memory, in a single pass. */
#pragma once

#include "plan/kernels/sort/pass.h"

/* Whether the sorter's rows are short enough. */
bool bitonic_fits(const struct sorter *sorter);
void bitonic_add_step(struct sorter *sorter);
