/* The profile suite's ops as plain f64 loops over a case's column-major buffers. Each computes one
 * column of the result. They serve as the references, and their time is reported as CPU time. */
#pragma once

#include "bench/harness/compare.h"

reference_function profile_add, profile_multiply, profile_matmul, profile_transpose;
reference_function profile_column_sums, profile_row_means;
reference_function profile_column_min, profile_column_argmin, profile_row_max, profile_row_argmax;
/* transpose(a) @ (a * b), where b is a row. */
reference_function profile_scaled_gram;
