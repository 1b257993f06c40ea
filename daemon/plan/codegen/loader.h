/* Where a kernel's inputs come from. A kernel calls a generated function, and so need not know its
 * input's rank or strides, or how it is worked out. */
#pragma once

#include "plan/codegen/elementwise.h"
#include "plan/codegen/indexing.h"

/* Gives the kernel, for the name "load" and with T and T4 as the types that hold the formula's
 * dtype:
 *
 *     T load(uint batch, uint row, uint column);
 *     T4 load4(uint batch, uint row, uint column);
 *     T4 load4_padded(uint batch, uint row, uint column, uint columns, T padding);
 *
 * The last two take four columns from a multiple of 4. For load4 they must all exist; load4_padded
 * gives the padding from `columns` on. Their code may be long, so avoid inlining it dozens of
 * times. The params that this adds have names that start with the name and "_".
 *
 * Drivers do not move a load above a branch, and the arithmetic may have some. To have several
 * loads in flight, fetch them all before finishing any:
 *
 *     load_Leaves load_fetch(uint batch, uint row, uint column);    T load_finish(load_Leaves);
 *     load_Leaves4 load_fetch4(uint batch, uint row, uint column);  T4 load_finish4(load_Leaves4);
 */
void loader_attach(struct launch *launch, const char *name, const struct elementwise *elementwise,
                   const struct coordinates *coordinates);
