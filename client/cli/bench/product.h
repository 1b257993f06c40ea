/* The product of two random square matrices, which the transfer and async suites time. */
#pragma once

#include "cli/bench/run.h"
#include "cli/bench/samples.h"
#include "cli/jobs/job_set.h"

/* On the device at once: the inputs, the result, and the new version of one of them. */
enum { PRODUCT_MATRICES = 4 };

struct product {
    struct wire_run *run;
    struct array_type type; /* The type of both inputs and of the result. */
    struct host_array a, b;
    gpuserve_ops *ops;
    gpuserve_batch *single; /* A batch of one job. */

    /* From the warm-up. */
    struct kernel_names kernel;
    double compile_ms, warmup_ms;
    double each_ms; /* The quickest product, by the host's clock. */
};

/* Uploads the inputs and warms the device up. The caller closes *out, after a failure too. */
MUST_USE enum outcome product_open(struct wire_run *run, uint64_t side, struct product *out);
void product_close(struct product *product);

MUST_USE enum outcome product_upload(const struct product *product);

/* Waits for the jobs, and fails unless all are done. */
MUST_USE enum outcome product_await(const struct product *product, const struct job_set *set);

/* Runs one job, and adds it to the set. */
MUST_USE enum outcome product_run(const struct product *product, struct job_set *set);

/* Checks the result against the CPU's. If it is right, completes the case with what the product
 * knows, and with its rates if one product takes `each_ms`, and adds the case to the report. */
MUST_USE enum outcome product_add_case(const struct product *product, const gpuserve_tensor *result,
                                       struct bench_case entry, double each_ms);
