/* The profile suite's ops as plain loops in f64, over the columns of a trial's buffers. Each works
 * out one column of the result. They are its references, and their time is its CPU time. */
#pragma once

#include "bench/harness/compare.h"

reference_function profile_add, profile_multiply, profile_matmul, profile_transpose;
reference_function profile_column_sums, profile_row_means;
reference_function profile_column_min, profile_column_argmin, profile_row_max, profile_row_argmax;
/* transpose(a) @ (a * b), where b is a row. */
reference_function profile_scaled_gram;
