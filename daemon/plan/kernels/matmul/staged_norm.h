/* A norm as a term of an elementwise expression. Only a streaming kernel that stages its x can
 * evaluate such a term, and the norm's rows must be those of x. */
#pragma once

#include "plan/codegen/indexing.h"
#include "plan/kernels/rowwise/rowwise.h"

/* The shared memory that kernels/matmul/stream/norm.glsl declares, at most. */
enum { STAGED_NORM_BYTES = 1024 };

/* The expression for the node of an rms_norm or a layer_norm. */
struct elementwise staged_norm_of(struct builder *builder, const struct node *norm);

/* Returns the expression's norm, or NULL. It can have only one. */
const struct term *staged_norm_find(struct arena *arena, const struct elementwise *x);

/* If x has a norm, this defines NORMALISES and the functions that x's loader will call. A
 * workgroup stages this many rows. */
void staged_norm_attach(struct launch *launch, const struct elementwise *x,
                        const struct coordinates *coordinates, uint64_t rows);
