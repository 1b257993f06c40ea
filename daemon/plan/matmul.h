/* The steps that multiply matrices. */
#pragma once

#include "plan/sink.h"

enum matmul_precision { PRECISION_AUTO, PRECISION_STRICT, PRECISION_FAST };

/* Element [i, j] of a batch is at i * row_stride + j * column_stride, in elements, and at least one
 * of the two strides is 1 (that of an extent of 1 or 0 may be anything). The region starts at the
 * first element, and its offset is all that is known of its alignment. */
struct matmul_operand {
    struct plan_region region;
    uint64_t row_stride;
    uint64_t column_stride;
    uint64_t batch_strides[SHAPE_MAX_RANK]; /* 0 where it is broadcast. */
};

/* [batch..., m, k] @ [batch..., k, n]. The result has at least one element; k may be 0. */
struct matmul_problem {
    enum dtype dtype; /* Of both operands. */
    enum matmul_precision precision;
    uint64_t m, k, n;
    struct shape batch; /* With no extents of 1, and neighbours merged where the strides allow. */
    struct matmul_operand a, b;
    const char *variant; /* The op's `kernel` field, or NULL to choose. */
    const struct sink *sink;
};

/* Fails, with no pointer, only for a variant that does not exist (STATUS_INVALID_ARGUMENT) or does
 * not suit this device or dtype (STATUS_UNSUPPORTED). */
MUST_USE enum status matmul_plan(struct builder *builder, const struct matmul_problem *problem,
                                 struct error *err);

/* As plan_variant_next, for matmul alone. The cursor stays under 256. */
bool matmul_variant_next(const struct caps *caps, size_t *cursor, struct plan_variant *out);
