/* The dtype of numbers that a user wrote without naming one. It is f32, unless that would change a
 * whole number or overflow. Then it is f64, unless that too would change a whole number that is
 * written in full. Then it is i64, or u64 if only that holds all of the numbers.
 *
 * From 2^64 up, only a number written in full counts as whole, so 6.022e23 stays f32. */
#pragma once

#include "proto/tensor/numeral.h"

/* f32 holds every whole number up to this, so numbers within it are always f32. */
#define F32_WHOLE_LIMIT 0x1p24

/* What the numbers so far need. A zeroed one has seen none. */
struct dtype_default {
    bool not_f32, not_f64, not_i64, not_u64;
    struct numeral beyond_f64; /* The first that set not_f64. */
};

void dtype_default_add(struct dtype_default *choice, const struct numeral *numeral);

/* Fails with STATUS_INVALID_ARGUMENT if no dtype holds all of the numbers. */
MUST_USE enum status dtype_default_choose(const struct dtype_default *choice, enum dtype *out,
                                          struct error *err);
