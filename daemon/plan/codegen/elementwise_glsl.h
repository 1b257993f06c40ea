/* Generates GLSL for an elementwise expression. The code depends only on its structure and
 * dtypes. */
#pragma once

#include "plan/codegen/elementwise.h"
#include "plan/codegen/indexing.h"

/* With T and T4 as the scalar and vector types of the expression's dtype, this generates:
 *
 *     T NAME(uint batch, uint row, uint column);
 *     T4 NAME4(uint batch, uint row, uint column);
 *
 * The second evaluates four columns from a multiple of 4, all of which must exist. If the
 * expression has a TERM_RESULT, each takes that as a last argument. The names of the params start
 * with NAME, as do those of each function's fetch and finish halves (see loader.h). */
void elementwise_emit(struct launch *launch, const char *name,
                      const struct elementwise *elementwise, const struct coordinates *coordinates);
