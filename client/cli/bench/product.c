/* The product of two random square matrices, which the transfer and async suites time. */
#include "cli/bench/product.h"

#include <math.h>

#include "cli/core/reply.h"
#include "cli/io/need.h"
#include "proto/bench/matmul_check.h"

enum { GPU_WARMUP_MS = 1000, CPU_WARMUP_MS = 200 };

enum outcome product_upload(const struct product *product)
{
    STEP(run_upload(product->run, BUFFER_A, &product->a));
    return run_upload(product->run, BUFFER_B, &product->b);
}

enum outcome product_await(const struct product *product, const struct job_set *set)
{
    struct cli *cli = product->run->cli;
    STEP(job_set_await(cli, set, (struct job_wait){.owned = true, .quiet = true}));
    for (size_t i = 0; i < set->count; i++)
        STEP(cli_check(cli, gpuserve_job_result(cli->client, set->jobs[i])));
    product->run->own_jobs += set->count;
    return OUTCOME_DONE;
}

enum outcome product_run(const struct product *product, struct job_set *set)
{
    STEP(job_set_submit(product->run->cli, product->single, false, set));
    return product_await(product, &(struct job_set){&set->jobs[set->count - 1], 1});
}

static enum outcome warm_up(struct product *product, struct job_set *set)
{
    struct wire_run *run = product->run;
    bool is_cpu = reply_is_cpu(run->device);
    double start_ms = clock_ms(), now_ms = start_ms;
    double budget_ms = fmin(run_budget_ms(run, is_cpu ? CPU_WARMUP_MS : GPU_WARMUP_MS),
                            (run->end_ms - start_ms) / 2);
    product->each_ms = INFINITY;
    do {
        double before_ms = now_ms;
        STEP(product_run(product, set));
        now_ms = clock_ms();
        product->each_ms = fmin(product->each_ms, now_ms - before_ms);
        run_show_progress(run, 0);
        /* The first may have compiled, so a second is needed to learn how long one takes. */
    } while (now_ms - start_ms < budget_ms || (set->count < 2 && now_ms < run->end_ms));

    product->kernel = kernel_names_of(set->jobs[0]);
    product->compile_ms = gpuserve_job_time_ms(set->jobs[0], GPUSERVE_TIMING_COMPILE);
    product->warmup_ms = now_ms - start_ms - product->compile_ms;
    return OUTCOME_DONE;
}

enum outcome product_open(struct wire_run *run, uint64_t side, struct product *out)
{
    *out = (struct product){.run = run};
    STEP(run_check_fit(run, side, PRODUCT_MATRICES));
    out->a = run_make_array(run, side, side);
    out->b = run_make_array(run, side, side);
    out->type = out->a.input.type;
    out->ops = gpuserve_ops_open();
    GPUSERVE_ADD(out->ops, matmul, .a.name = run_buffer(run, BUFFER_A),
                 .b.name = run_buffer(run, BUFFER_B), .out = run_buffer(run, BUFFER_RESULT));
    out->single = gpuserve_batch_open();
    gpuserve_batch_add(out->single, out->ops, NULL);
    STEP(product_upload(out));
    STEP(run_put_zeros(run, BUFFER_RESULT, &out->type));

    struct job_set set = {0};
    enum outcome outcome = warm_up(out, &set);
    job_set_free(&set);
    return outcome;
}

void product_close(struct product *product)
{
    gpuserve_batch_close(product->single);
    gpuserve_ops_close(product->ops);
    free(product->a.data);
    free(product->b.data);
}

static enum status compare(const struct product *product, const gpuserve_tensor *result,
                           struct tolerance tolerance, double *max_error, struct error *err)
{
    struct matmul_check *check =
        matmul_check_create(&product->a.input, &product->b.input, tolerance);
    need_memory(check != NULL);
    while (!matmul_check_prepare(check))
        continue;
    enum status status = matmul_check_feed(check, gpuserve_tensor_data(result),
                                           shape_count(&product->type.shape), err);
    if (status == STATUS_OK)
        status = matmul_check_finish(check, max_error, err);
    matmul_check_destroy(check);
    return status;
}

enum outcome product_add_case(const struct product *product, const gpuserve_tensor *result,
                              struct bench_case entry, double each_ms)
{
    struct tolerance tolerance = matmul_tolerance(product->type.dtype, false);
    double start_ms = clock_ms(), side = (double)product->type.shape.dims[0];
    struct error err;
    if (compare(product, result, tolerance, &entry.max_error, &err) != STATUS_OK)
        return cli_fail(product->run->cli, GPUSERVE_ERROR_INTERNAL, "%s", err.detail);
    entry.cpu_ms = timing_once((uint64_t)((clock_ms() - start_ms) * 1e6));
    entry.tolerance = tolerance.relative;
    entry.kernel = product->kernel.chars;
    entry.compile_ms = product->compile_ms;
    entry.warmup_ms = product->warmup_ms;
    entry.gflops = 2 * side * side * side / each_ms / 1e6;
    entry.gb_per_s = 3 * (double)array_bytes(&product->type) / each_ms / 1e6;
    run_add_case(product->run, entry, &product->type, 2);
    return OUTCOME_DONE;
}
