/* An array in host memory. */
#pragma once

#include "proto/tensor/dtype_default.h"
#include "proto/tensor/shape.h"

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

/* Fails as tensor_convert_exact would, but converts nothing. */
MUST_USE enum status tensor_check_range(const struct tensor *tensor, enum dtype to_dtype,
                                        struct error *err);

/* An explicit cast, as dtype_convert makes, but from the numbers as they were written. */
void tensor_cast(void *to, enum dtype to_dtype, const struct tensor *from);

/* i64 or u64 if that holds all of the values, however they were written; else DTYPE_NONE. */
enum dtype tensor_whole_dtype(const struct tensor *tensor);

/* Calls dtype_default_add for each element. */
void tensor_add_to_default(const struct tensor *tensor, struct dtype_default *choice);

/* The dtype that proto/tensor/dtype_default.h gives such values, or bool for booleans. Fails with
 * STATUS_INVALID_ARGUMENT if none holds them all. */
MUST_USE enum status tensor_default_dtype(const struct tensor *tensor, enum dtype *out,
                                          struct error *err);
