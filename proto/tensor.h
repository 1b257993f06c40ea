/* An array in host memory. */
#pragma once

#include "proto/numeral.h"
#include "proto/shape.h"

struct tensor {
    struct array_type type;
    void *data; /* Row-major and little-endian. Whoever made the tensor says who frees it. */
    /* NULL, unless the data is f64 that cannot stand in for the numbers that a user wrote: then
     * those, one for each element, for the functions below. It lives as long as the data. */
    const struct numeral *numerals;
};

/* Converts values that a user wrote out, which unlike dtype_convert must not change them beyond a
 * float's rounding. A fraction or a value out of range for an integer or bool type, or a finite
 * value that would become infinite, fails with STATUS_INVALID_ARGUMENT, naming it. `to` has room
 * for all of the elements. */
MUST_USE enum status tensor_convert_exact(void *to, enum dtype to_dtype, const struct tensor *from,
                                          struct error *err);

/* The dtype that proto/dtype_default.h gives such values, or bool for booleans. If none holds them
 * all, it is i64, to which tensor_convert_exact then refuses them. */
enum dtype tensor_default_dtype(const struct tensor *tensor);
