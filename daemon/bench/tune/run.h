/* Runs the kernels that compete for one product, as ordinary jobs. */
#pragma once

#include "bench/harness/suite_run.h"
#include "plan/kernels/matmul/kernel_name.h"

/* One job: a kernel, and what came of it. */
struct tune_runner {
    struct matmul_kernel kernel; /* Zeroed, to have one chosen. */
    enum matmul_precision precision;
    const char *a, *b, *out;

    struct error error; /* Its status is STATUS_OK if the kernel ran. */
    uint64_t ns, compile_ns;
    struct job *job; /* The heat's own. */
};

/* Queues all at once, so that they are compiled side by side: only the time of one that runs alone
 * means anything. A job that fails does not fail the heat. */
MUST_USE enum status tune_run(struct suite_run *run, struct tune_runner *runners, size_t count,
                              struct error *err);
