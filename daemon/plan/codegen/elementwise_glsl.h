/* Writes a formula as GLSL. Only its structure and dtypes reach the code. */
#pragma once

#include "plan/codegen/elementwise.h"
#include "plan/codegen/indexing.h"

/* With T and T4 as the scalar and vector types of the formula's dtype, writes:
 *
 *     T NAME(uint batch, uint row, uint column);
 *     T4 NAME4(uint batch, uint row, uint column);
 *
 * The second takes four columns from a multiple of 4, all of which must exist. If the formula has a
 * TERM_RESULT, each takes that as a last argument. The params start with the name too, as do the
 * two halves of each function, which source.h describes. */
void elementwise_emit(struct launch *launch, const char *name,
                      const struct elementwise *elementwise, const struct coordinates *coordinates);
