/* Copies of a matmul's operands, in new scratch memory, for the kernels that cannot read them in
 * place. */
#pragma once

#include "plan/codegen/elementwise.h"

/* The expression in this dtype. Unlike the rest, this copies nothing. */
struct elementwise matmul_cast(struct builder *builder, struct elementwise x, enum dtype dtype);

struct view matmul_convert(struct builder *builder, const struct view *view, enum dtype dtype);

/* A copy that has the same shape, and a stride of 1 on the last axis but one. */
struct view matmul_copy_transposed(struct builder *builder, const struct elementwise *elementwise);

/* The K-major matrices that a quantised b stands for. The arguments are as in struct
 * matmul_factors. */
struct view matmul_dequantise(struct builder *builder, const struct view *b,
                              const struct view *scales, bool nibbles, enum dtype dtype);
