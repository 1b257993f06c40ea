/* Describes a matmul's operands in the terms that its kernels use (see
 * kernels/matmul/work.glsl). */
#pragma once

#include "plan/ir/view.h"

/* Element [i, j] of a batch is at i * row_stride + j * column_stride, in elements, and at least one
 * of the two strides is 1 (that of an extent of 1 or 0 may be anything). The region starts at the
 * first element, and its offset is all that is known of its alignment. */
struct matmul_operand {
    enum dtype dtype; /* As it is stored. DTYPE_NONE means the problem's. */
    bool nibbles;     /* Each u8 holds two elements, low half first, which stand for half - 8. */
    struct plan_region region;
    uint64_t row_stride;
    uint64_t column_stride;
    uint64_t batch_strides[SHAPE_MAX_RANK]; /* 0 where it is broadcast. */
};

/* The scales of a *quantised* b, which is K-major and holds i8s or nibbles. Its element [mn, k]
 * stands for itself times scale [mn * stride + k / group]. A kernel may round that to the product's
 * dtype. */
struct matmul_scales {
    uint64_t group; /* It divides k. 0 if b is not quantised. */
    enum dtype dtype;
    struct plan_region region;
    uint64_t stride;
    uint64_t batch_strides[SHAPE_MAX_RANK];
};

/* [batch..., m, k] @ [batch..., k, n]. The result has at least one element; k may be 0. */
struct matmul_problem {
    enum dtype dtype; /* What both operands are converted to. */
    uint64_t m, k, n;
    struct shape batch; /* With no extents of 1, and neighbours merged where the strides allow. */
    struct matmul_operand a, b;
    struct matmul_scales scales;
};

/* Either operand, seen as [mn, k], where mn indexes the rows of a or the columns of b. */
struct matmul_input {
    enum dtype dtype; /* As it is stored. In a product of floats: a float, i8 or u8. */
    unsigned bits;    /* Of one element: 4 for nibbles, and otherwise those of the dtype. */
    struct plan_region region;
    /* For packing and its fallback: NULL, or an expression to read in place of the region. The
     * strides then count its elements in row-major order. */
    const struct elementwise *computed;
    uint64_t count;
    bool k_major;    /* The contiguous axis is k, rather than mn. */
    uint64_t stride; /* Of the axis that is not contiguous, in elements; 0 if its extent is 1. */
    uint64_t batch_strides[SHAPE_MAX_RANK];
};

struct matmul_product {
    enum dtype dtype;     /* What both operands are converted to. It holds their values exactly. */
    enum dtype sum_dtype; /* What the products are added up in. */
    uint64_t k;
    struct shape batch; /* Of rank 1 or more. */
    struct matmul_input a, b;
    struct matmul_scales scales;
    /* For a streaming kernel whose x is a: NULL, or an expression to read in place of a's memory.
     * It has a's elements in row-major order, with any broadcast batches written out. */
    const struct elementwise *prologue;
};

/* What products of this dtype are added up in: f32, i32, or their 64-bit kinds for 64 bits. */
enum dtype matmul_sum_dtype(enum dtype dtype);

/* If a batch of matrices are all multiplied by the same b, and a's strides allow, this makes them
 * one tall matrix. */
struct matmul_product matmul_product_of(const struct matmul_problem *problem);

/* The number of elements in the result. */
uint64_t matmul_product_elements(const struct matmul_product *product);

/* Whether the input is stored in the product's dtype, and so needs no conversion. */
static inline bool matmul_input_is_plain(const struct matmul_product *product,
                                         const struct matmul_input *input)
{
    return input->dtype == product->dtype;
}

/* Whether the input can be read in aligned vectors of `width` elements that stay inside the
 * matrix. */
bool matmul_input_aligned(const struct matmul_product *product, const struct matmul_input *input,
                          uint64_t width);

/* The same for 32 bits at a time. */
static inline bool matmul_input_has_whole_words(const struct matmul_product *product,
                                                const struct matmul_input *input)
{
    return matmul_input_aligned(product, input, 32 / input->bits);
}
