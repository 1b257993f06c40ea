/* Runs the candidate kernels for one product, as ordinary jobs. */
#pragma once

#include "bench/harness/suite_run.h"
#include "plan/kernels/matmul/kernel_name.h"

/* One job: the kernel to run, and the outcome. */
struct tune_job {
    struct matmul_kernel kernel; /* If it is zeroed, the planner chooses. */
    enum matmul_precision precision;
    const char *a, *b, *out;

    struct error error; /* Its status is STATUS_OK if the kernel ran. */
    uint64_t ns, compile_ns;
    struct job *job; /* Private to tune_run. */
};

/* Queues all the jobs at once, so that they compile in parallel. A time means something only if the
 * job ran alone. A job that fails has its own error, and does not fail this call. */
MUST_USE enum status tune_run(struct suite_run *run, struct tune_job *items, size_t count,
                              struct error *err);
