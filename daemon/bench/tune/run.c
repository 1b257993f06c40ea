/* Submits the candidates' jobs, and collects their times. */
#include "bench/tune/run.h"

#include <string.h>

#include "engine/submission/batch.h"

struct tune_jobs {
    const struct caps *caps;
    struct tune_job *items;
    size_t count, submitted, ended;
};

static enum status submit(struct engine *engine, struct tune_job *item, struct error *err)
{
    struct matmul_kernel_name name = {0};
    if (item->kernel.variant)
        name = matmul_kernel_name(item->kernel);
    const struct op op = {OP_MATMUL, item->out,
                          .matmul = {.a = &(struct operand){.kind = OPERAND_NAME, .name = item->a},
                                     .b = &(struct operand){.kind = OPERAND_NAME, .name = item->b},
                                     .precision = item->precision,
                                     .kernel = item->kernel.variant ? name.chars : NULL,
                                     .repack = true}};
    struct job_params params = {.program = &(struct program){.ops = {&op, 1}}, .unlisted = true};
    const struct batch_params batch = {.namespace = BENCH_NAMESPACE, .jobs = &params, .count = 1};
    return batch_submit(engine_submitter(engine), &batch, &item->job, err);
}

/* The planner passes over a kernel that packs when memory is short, even if it is asked for. */
static bool ran_as_asked(const struct tune_job *item, const struct job_status *job)
{
    for (size_t i = 0; item->kernel.variant && i < job->kernel_count; i++)
        if (strstr(job->kernels[i], item->kernel.variant->name))
            return true;
    return !item->kernel.variant;
}

static void collect(const struct tune_jobs *jobs, struct tune_job *item)
{
    const struct job_status *job = job_status(item->job);
    struct error *err = &item->error;
    item->ns = caps_has(jobs->caps, FEATURE_TIMESTAMPS) ? job->tally.gpu_ns : job->tally.total_ns;
    item->compile_ns = job->tally.compile_ns;
    if (job->state != JOB_DONE)
        *err = *job->error;
    else if (!ran_as_asked(item, job))
        err->status =
            error_set(err, STATUS_OUT_OF_MEMORY, "there is no room for its packed copies");
    job_release(item->job);
}

static enum status await_all(const struct call *call)
{
    struct tune_jobs *jobs = call->context;
    for (; jobs->ended < jobs->submitted; jobs->ended++) {
        if (!job_await(jobs->items[jobs->ended].job, call->waiter))
            return STATUS_PENDING;
        collect(jobs, &jobs->items[jobs->ended]);
    }
    return STATUS_OK;
}

static enum status advance(const struct call *call)
{
    struct tune_jobs *jobs = call->context;
    for (; jobs->submitted < jobs->count; jobs->submitted++)
        TRY(submit(call->engine, &jobs->items[jobs->submitted], call->err));
    return await_all(call);
}

static enum status abandon(const struct call *call)
{
    const struct tune_jobs *jobs = call->context;
    for (size_t i = jobs->submitted; i > jobs->ended; i--)
        job_cancel(jobs->items[i - 1].job);
    return await_all(call);
}

enum status tune_run(struct suite_run *run, struct tune_job *items, size_t count, struct error *err)
{
    struct tune_jobs jobs = {.caps = run->caps, .items = items, .count = count};
    enum status status = engine_client_call(run->client, advance, &jobs, err);
    if (status != STATUS_OK)
        engine_client_insist(run->client, abandon, &jobs);
    return status;
}
