/* The grid of column sums that the reduce and fused suites share: rows, columns and workgroups. */
#pragma once

#include "bench/harness/bench_case.h"

struct sweep_point {
    uint64_t rows, columns, workgroup;
    /* If set, "x" has the shape [columns,rows], since buffers are row-major. */
    bool column_major;
};

typedef enum status sweep_function(struct suite_run *run, const struct sweep_point *point,
                                   struct error *err);

MUST_USE enum status sweep_check(const struct suite_run *run, struct error *err);

/* Calls the function at each point that the options ask for. It adds `cases_each` cases. */
MUST_USE enum status sweep_run(struct suite_run *run, sweep_function *function, size_t cases_each,
                               struct error *err);

/* Describes a case that sums each column of "x", or of its sines, into "y". The caller adds the
 * ops. */
struct case_spec sweep_case(struct suite_run *run, const struct sweep_point *point, bool of_sines);

/* The built-in op that sums the columns of `x` into "y". */
struct op sweep_sum(struct arena *arena, const struct sweep_point *point, const struct operand *x);
