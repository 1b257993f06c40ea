/* Adds the steps that carry out a choice of matmul kernel. */
#pragma once

#include "plan/codegen/storer.h"
#include "plan/kernels/matmul/choice.h"

/* `repack` is as in struct matmul_options. */
void matmul_add_steps(struct builder *builder, const struct matmul_product *product,
                      const struct matmul_choice *choice, bool repack, const struct storer *storer);
