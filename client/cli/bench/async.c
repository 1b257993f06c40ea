/* The async suite: the same products one at a time, pipelined, and as one batch. */
#include <inttypes.h>
#include <math.h>

#include "cli/bench/product.h"

enum {
    SIZE = 2048,
    QUICK_SIZE = 512,
    ITERATIONS = 20,
    FEWEST_ITERATIONS = 2,
    WARM_UP_MS = 500, /* A case that takes longer is not warmed up. */
    CASE_MS = 2000,   /* A slow device gets as many iterations as fit in this. */
};

static enum outcome run_singly(const struct product *product, size_t count, struct job_set *set)
{
    do {
        STEP(product_run(product, set));
        run_show_progress(product->run, (double)set->count / (double)count);
    } while (set->count < count && clock_ms() < product->run->end_ms);
    return OUTCOME_DONE;
}

static enum outcome run_pipelined(const struct product *product, size_t count, struct job_set *set)
{
    struct cli *cli = product->run->cli;
    enum outcome outcome = OUTCOME_DONE;
    while (outcome == OUTCOME_DONE && set->count < count)
        outcome = job_set_submit(cli, product->single, true, set);
    if (outcome == OUTCOME_DONE)
        return product_await(product, set);

    cli->shielded = true;
    gpuserve_status status = job_set_cancel(cli->client, set);
    cli->shielded = false;
    STEP(cli_check(cli, status));
    return outcome;
}

static enum outcome run_batch(const struct product *product, size_t count, struct job_set *set)
{
    gpuserve_batch *batch = gpuserve_batch_open();
    for (size_t i = 0; i < count; i++)
        gpuserve_batch_add(batch, product->ops, NULL);
    enum outcome outcome = job_set_submit(product->run->cli, batch, false, set);
    gpuserve_batch_close(batch);
    STEP(outcome);
    return product_await(product, set);
}

/* The first is the baseline. */
static const struct submit_mode {
    const char *name, *detail;
    enum outcome (*run)(const struct product *product, size_t count, struct job_set *set);
} modes[] = {
    {"single", "each waited for before the next is sent", run_singly},
    {"pipelined", "a request each, and then one wait", run_pipelined},
    {"batch", "all in one request", run_batch},
};

struct async_case {
    const struct submit_mode *mode;
    struct job_set set;
    gpuserve_tensor *result;
    double total_ms;
};

static enum outcome add_case(const struct product *product, const struct async_case *timed,
                             double baseline_ms)
{
    size_t count = timed->set.count, executed = 0;
    double each_ms = timed->total_ms / (double)count;
    struct samples compute = {0};
    for (size_t i = 0; i < count; i++) {
        executed += gpuserve_job_get_state(timed->set.jobs[i]) == GPUSERVE_JOB_DONE;
        samples_add(&compute, gpuserve_job_time_ms(timed->set.jobs[i], GPUSERVE_TIMING_GPU));
    }
    struct phrase name = phrase("%s_%" PRIu64, timed->mode->name, product->type.shape.dims[0]);
    struct phrase detail = phrase("%zu products, %s", count, timed->mode->detail);
    struct bench_case entry = {
        .name = name.chars,
        .category = "async",
        .detail = detail.chars,
        .variant = timed->mode->name,
        .iterations = count,
        .fields = {&(struct bench_field){"speedup", .figure = baseline_ms / each_ms}, 1},
        .compute_ms = samples_timing(&compute),
        .wall_ms = timing_once((uint64_t)(each_ms * 1e6)),
        .total_ms = timing_once((uint64_t)(timed->total_ms * 1e6)),
        .jobs = {count, executed},
    };
    samples_free(&compute);
    return product_add_case(product, timed->result, entry, each_ms);
}

/* How many jobs are in flight together, and so how much memory they need, depends on the mode and
 * the count. Getting that from the driver would swamp a short case, so it runs once untimed. */
static enum outcome warm_up_pool(const struct product *product, const struct submit_mode *mode,
                                 size_t count)
{
    double case_ms = product->each_ms * (double)count;
    if (case_ms > WARM_UP_MS || clock_ms() + 2 * case_ms > product->run->end_ms)
        return OUTCOME_DONE;
    struct job_set set = {0};
    enum outcome outcome = mode->run(product, count, &set);
    job_set_free(&set);
    return outcome;
}

static enum outcome perform(const struct product *product, size_t count, struct async_case *timed,
                            double *baseline_ms)
{
    STEP(warm_up_pool(product, timed->mode, count));
    /* Clear the result, so that an earlier one cannot pass the check. */
    STEP(run_put_zeros(product->run, BUFFER_RESULT, &product->type));
    double start_ms = clock_ms();
    STEP(timed->mode->run(product, count, &timed->set));
    timed->total_ms = clock_ms() - start_ms;
    if (timed->mode == modes)
        *baseline_ms = timed->total_ms / (double)timed->set.count;

    STEP(run_download(product->run, BUFFER_RESULT, &product->type, &timed->result));
    return add_case(product, timed, *baseline_ms);
}

static size_t choose_count(const struct product *product, const struct submit_mode *mode)
{
    struct wire_run *run = product->run;
    double by_time = fmax(run_budget_ms(run, CASE_MS) / product->each_ms, FEWEST_ITERATIONS);
    double wanted = run->options.iters ? (double)run->options.iters : fmin(by_time, ITERATIONS);
    /* One at a time, a case can stop at max_secs. The others send all their jobs first. */
    double room = fmax((run->end_ms - clock_ms()) / product->each_ms, 1);
    if (mode == modes || wanted <= room)
        return (size_t)wanted;
    run_note(run, "max_secs left the %s case time for fewer products", mode->name);
    return (size_t)room;
}

enum outcome async_suite_run(struct wire_run *run)
{
    if (run->options.iters > run_limit(run, "max_batch"))
        return cli_fail(run->cli, GPUSERVE_ERROR_TOO_LARGE,
                        "iters is %" PRIu64 ", and a batch holds %" PRIu64 " jobs: ask for fewer",
                        run->options.iters, run_limit(run, "max_batch"));
    run->case_count = COUNT_OF(modes);
    uint64_t size = run->options.quick ? QUICK_SIZE : SIZE;
    struct product product;
    enum outcome outcome =
        product_open(run, run->options.size ? run->options.size : size, &product);

    double baseline_ms = 0;
    for (size_t i = 0; outcome == OUTCOME_DONE && i < COUNT_OF(modes) && run_goes_on(run); i++) {
        struct async_case timed = {.mode = &modes[i]};
        outcome = perform(&product, choose_count(&product, timed.mode), &timed, &baseline_ms);
        gpuserve_tensor_close(timed.result);
        job_set_free(&timed.set);
    }
    product_close(&product);
    return outcome;
}
