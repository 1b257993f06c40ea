/* Compares every element of a result with an f64 reference, as the result streams in. */
#pragma once

#include <math.h>

#include "proto/bench/matmul_check.h"

/* A reference value, and the sum of its terms' magnitudes, which scales the tolerance. */
struct expected {
    double value, magnitude;
};

/* Fills one line of the reference, which starts as zeros. */
typedef void reference_function(const void *context, uint64_t line, struct expected *out);

/* The caller sets the first group and zeroes the rest. */
struct result_check {
    reference_function *reference;
    const void *context;
    struct expected *line; /* Room for one line. */
    uint64_t line_length;
    struct tolerance tolerance; /* All zeros for a result that must be exact. */

    uint64_t seen;
    uint64_t reference_ns;
    double max_error; /* Relative, as the tolerance is. */
};

/* Takes the result's next elements. Fails with STATUS_INTERNAL, naming the first that is wrong. */
MUST_USE enum status result_check_feed(struct result_check *check, const double *values,
                                       size_t count, struct error *err);

/* Adds a term to a sum. */
static inline void expected_add(struct expected *sum, double term)
{
    sum->value += term;
    sum->magnitude += fabs(term);
}
