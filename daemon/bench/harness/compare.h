/* Compares every element of a result with an f64 reference, as the result streams in. Pure. */
#pragma once

#include <math.h>

#include "proto/bench/matmul_check.h"

/* A true value, and the size of the terms that it was made from. */
struct expected {
    double value, magnitude;
};

/* Fills one line of the reference, which starts as zeros. */
typedef void reference_function(const void *context, uint64_t line, struct expected *out);

/* The caller sets the first group and zeroes the rest. */
struct comparison {
    reference_function *reference;
    const void *context;
    struct expected *line; /* Room for one. */
    uint64_t line_length;
    struct tolerance tolerance; /* Its `absolute` and `relative`; zeros for an exact result. */

    uint64_t seen;
    uint64_t reference_ns;
    double max_error; /* Relative, as the tolerance is. */
};

/* Takes the result's next elements. Fails with STATUS_INTERNAL, naming the first that is wrong. */
MUST_USE enum status comparison_feed(struct comparison *comparison, const double *values,
                                     size_t count, struct error *err);

/* Adds a term to a sum. */
static inline void expected_add(struct expected *sum, double term)
{
    sum->value += term;
    sum->magnitude += fabs(term);
}
