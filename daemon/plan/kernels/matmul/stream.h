/* Adds the step of a streaming kernel, which multiplies a few rows or columns by a large matrix at
 * the speed of memory. */
#pragma once

#include "plan/codegen/storer.h"
#include "plan/kernels/matmul/stream_tiling.h"

/* With split-K, the storer is for the partial results. */
void stream_add_step(struct builder *builder, const struct matmul_product *product,
                     const struct stream_tiling *tiling, const struct storer *storer);
