/* The async suite: the same products one at a time, pipelined, and as one batch. */
#include <inttypes.h>
#include <math.h>

#include "cli/bench/product.h"

enum {
    SIZE = 2048,
    QUICK_SIZE = 512,
    ITERATIONS = 20,
    FEWEST_ITERATIONS = 2,
    REHEARSAL_MS = 500, /* A case that takes longer is not rehearsed. */
    CASE_MS = 2000,     /* A slow device gets as many iterations as fit in this. */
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
static const struct way {
    const char *name, *detail;
    enum outcome (*run)(const struct product *product, size_t count, struct job_set *set);
} ways[] = {
    {"single", "each waited for before the next is sent", run_singly},
    {"pipelined", "a request each, and then one wait", run_pipelined},
    {"batch", "all in one request", run_batch},
};

struct trial {
    const struct way *way;
    struct job_set set;
    gpuserve_tensor *result;
    double total_ms;
};

static void describe(const struct product *product, const struct trial *trial, json_t *entry,
                     double baseline_ms)
{
    size_t count = trial->set.count, executed = 0;
    double each_ms = trial->total_ms / (double)count;
    struct samples compute = {0}, wall = {0}, total = {0};
    for (size_t i = 0; i < count; i++) {
        executed += gpuserve_job_get_state(trial->set.jobs[i]) == GPUSERVE_JOB_DONE;
        samples_add(&compute, gpuserve_job_time_ms(trial->set.jobs[i], GPUSERVE_TIMING_GPU));
    }
    samples_add(&wall, each_ms);
    samples_add(&total, trial->total_ms);

    case_set_text(entry, "name", "%s_%" PRIu64, trial->way->name, product->type.shape.dims[0]);
    case_set_text(entry, "detail", "%zu products, %s", count, trial->way->detail);
    case_set_count(entry, "iterations", count);
    case_set_stage(entry, "compute_ms", &compute);
    case_set_stage(entry, "wall_ms", &wall);
    case_set_stage(entry, "total_ms", &total);
    product_set_rates(product, entry, each_ms);
    case_set_real(entry, "speedup", baseline_ms / each_ms);
    case_set_jobs(entry, count, executed);
    samples_free(&compute);
    samples_free(&wall);
    samples_free(&total);
}

/* How many jobs are in flight together, and so how much memory they need, depends on the way and
 * the count. Getting that from the driver would swamp a short case, so it runs once untimed. */
static enum outcome rehearse(const struct product *product, const struct way *way, size_t count)
{
    double case_ms = product->each_ms * (double)count;
    if (case_ms > REHEARSAL_MS || clock_ms() + 2 * case_ms > product->run->end_ms)
        return OUTCOME_DONE;
    struct job_set set = {0};
    enum outcome outcome = way->run(product, count, &set);
    job_set_free(&set);
    return outcome;
}

static enum outcome perform(const struct product *product, size_t count, struct trial *trial,
                            double *baseline_ms)
{
    STEP(rehearse(product, trial->way, count));
    /* An earlier result must not pass for this one's. */
    STEP(run_put_zeros(product->run, BUFFER_RESULT, &product->type));
    double start_ms = clock_ms();
    STEP(trial->way->run(product, count, &trial->set));
    trial->total_ms = clock_ms() - start_ms;
    if (trial->way == ways)
        *baseline_ms = trial->total_ms / (double)trial->set.count;

    json_t *entry = NULL;
    STEP(run_download(product->run, BUFFER_RESULT, &product->type, &trial->result));
    STEP(product_verify(product, trial->result, "async", trial->way->name, &entry));
    describe(product, trial, entry, *baseline_ms);
    return OUTCOME_DONE;
}

static size_t choose_count(const struct product *product, const struct way *way)
{
    struct run *run = product->run;
    double by_time = fmax(run_budget_ms(run, CASE_MS) / product->each_ms, FEWEST_ITERATIONS);
    double wanted = run->options.iters ? (double)run->options.iters : fmin(by_time, ITERATIONS);
    /* One at a time, a case can stop at max_secs. The others send all their jobs first. */
    double room = fmax((run->end_ms - clock_ms()) / product->each_ms, 1);
    if (way == ways || wanted <= room)
        return (size_t)wanted;
    run_note(run, "max_secs left the %s case time for fewer products", way->name);
    return (size_t)room;
}

enum outcome async_suite_run(struct run *run)
{
    if (run->options.iters > run_limit(run, "max_batch"))
        return cli_fail(run->cli, GPUSERVE_ERROR_TOO_LARGE,
                        "iters is %" PRIu64 ", and a batch holds %" PRIu64 " jobs: ask for fewer",
                        run->options.iters, run_limit(run, "max_batch"));
    run->case_count = COUNT_OF(ways);
    uint64_t size = run->options.quick ? QUICK_SIZE : SIZE;
    struct product product;
    enum outcome outcome =
        product_open(run, run->options.size ? run->options.size : size, &product);

    double baseline_ms = 0;
    for (size_t i = 0; outcome == OUTCOME_DONE && i < COUNT_OF(ways) && run_goes_on(run); i++) {
        struct trial trial = {.way = &ways[i]};
        outcome = perform(&product, choose_count(&product, trial.way), &trial, &baseline_ms);
        gpuserve_tensor_close(trial.result);
        job_set_free(&trial.set);
    }
    product_close(&product);
    return outcome;
}
