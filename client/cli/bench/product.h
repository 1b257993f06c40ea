/* The product of two random square matrices, which the transfer and async suites time. */
#pragma once

#include "cli/bench/case.h"
#include "cli/jobs/job_set.h"

/* On the device at once: the inputs, the result, and the new version of one of them. */
enum { PRODUCT_MATRICES = 4 };

struct product {
    struct run *run;
    struct array_type type; /* Of all three. */
    struct host_array a, b;
    gpuserve_ops *ops;
    gpuserve_batch *single; /* A batch of one job. */

    /* From the warm-up. */
    struct kernel_names kernel;
    double compile_ms, warmup_ms;
    double each_ms; /* The quickest, by the host's clock. */
};

/* Uploads the inputs and warms the device up. The caller closes *out, after a failure too. */
MUST_USE enum outcome product_open(struct run *run, uint64_t side, struct product *out);
void product_close(struct product *product);

MUST_USE enum outcome product_upload(const struct product *product);

/* Waits for the jobs, and fails unless all are done. */
MUST_USE enum outcome product_await(const struct product *product, const struct job_set *set);

/* Runs one job, and adds it to the set. */
MUST_USE enum outcome product_run(const struct product *product, struct job_set *set);

/* Begins a case, if the result is right. */
MUST_USE enum outcome product_verify(const struct product *product, const gpuserve_tensor *result,
                                     const char *category, const char *variant, json_t **entry);

/* Sets the case's rates from the time of one product. */
void product_set_rates(const struct product *product, json_t *entry, double ms);
