/* Verifies a product against an f64 reference, in time that grows with the matrices' sizes and not
 * with the work of multiplying them. Sampled elements must each be within the tolerance, and every
 * element counts through C·w = A·(B·w) for a random vector w. Pure, and for any one thread. */
#pragma once

#include "proto/bench/inputs.h"

/* The check keeps a few numbers for each row and column, and this bounds their memory. */
enum { MATMUL_CHECK_MAX_EXTENT = 1 << 22 };

struct tolerance {
    /* An element may be off by the larger of these, where `relative` is to its |a|@|b|. */
    double absolute, relative;
    /* What rounding does to any right element: relative to its value, and near zero. */
    double rounding, underflow;
};

/* `rounded_inputs` is for a precision that may cut the inputs to 11 bits. */
struct tolerance matmul_tolerance(enum dtype dtype, bool rounded_inputs);

struct matmul_check;

/* `a` is [m,k] and `b` is [k,n], or both have the same batch axis in front. No extent is 0, and the
 * limit above is for all of a batch's rows. The result has their dtype. NULL if memory runs out. */
struct matmul_check *matmul_check_create(const struct input *a, const struct input *b,
                                         struct tolerance tolerance);
void matmul_check_destroy(struct matmul_check *check);

/* Works out a little more of the reference. Call it until it returns true. */
bool matmul_check_prepare(struct matmul_check *check);

/* Takes the result's next elements. Fails with STATUS_INTERNAL, naming what is wrong. */
MUST_USE enum status matmul_check_feed(struct matmul_check *check, const void *elements,
                                       size_t count, struct error *err);

/* Forgets what was fed, so that the reference can serve for another result. */
void matmul_check_rewind(struct matmul_check *check);

/* Fails unless the whole result was fed. Gives the worst relative error of a sampled element. */
MUST_USE enum status matmul_check_finish(const struct matmul_check *check, double *max_error,
                                         struct error *err);
