/* The node that multiplies matrices of floats. */
#pragma once

#include "plan/graph.h"

enum matmul_precision { PRECISION_AUTO, PRECISION_STRICT, PRECISION_FAST };

struct matmul_options {
    enum matmul_precision precision;
    const struct matmul_variant *variant; /* NULL to choose. */
};

/* Fails, with no pointer, for a variant that does not exist (STATUS_INVALID_ARGUMENT) or does not
 * suit this device or dtype (STATUS_UNSUPPORTED). */
MUST_USE enum status matmul_find_variant(const struct caps *caps, const char *name,
                                         enum dtype dtype, const struct matmul_variant **out,
                                         struct error *err);

/* [batch..., m, k] @ [batch..., k, n], of one dtype, with batches that broadcast to give `shape`.
 * The result is the unrounded sums: f32, or f64 for f64. */
struct node *matmul_node(struct graph *graph, struct node *a, struct node *b,
                         const struct shape *shape, const struct matmul_options *options);

/* As plan_variant_next, for matmul alone. The cursor stays under 256. */
bool matmul_variant_next(const struct caps *caps, size_t *cursor, struct plan_variant *out);
