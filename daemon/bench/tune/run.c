/* Submits a heat's jobs, and collects their times. */
#include "bench/tune/run.h"

#include <string.h>

#include "engine/submission/batch.h"

struct tune_run {
    const struct caps *caps;
    struct tune_runner *runners;
    size_t count, submitted, ended;
};

static enum status submit(struct engine *engine, struct tune_runner *runner, struct error *err)
{
    struct matmul_kernel_name name = {0};
    if (runner->kernel.variant)
        name = matmul_kernel_name(runner->kernel);
    const struct op op = {
        OP_MATMUL, runner->out,
        .matmul = {.a = &(struct operand){.kind = OPERAND_NAME, .name = runner->a},
                   .b = &(struct operand){.kind = OPERAND_NAME, .name = runner->b},
                   .precision = runner->precision,
                   .kernel = runner->kernel.variant ? name.chars : NULL,
                   .repack = true}};
    struct job_params params = {.program = &(struct program){.ops = {&op, 1}}, .unlisted = true};
    return batch_submit_one(engine, BENCH_NAMESPACE, &params, &runner->job, err);
}

/* The planner passes over a kernel that packs when memory is short, even if it is asked for. */
static bool ran_as_asked(const struct tune_runner *runner, const struct job_status *job)
{
    for (size_t i = 0; runner->kernel.variant && i < job->kernel_count; i++)
        if (strstr(job->kernels[i], runner->kernel.variant->name))
            return true;
    return !runner->kernel.variant;
}

static void collect(const struct tune_run *tune_run, struct tune_runner *runner)
{
    const struct job_status *job = job_status(runner->job);
    struct error *err = &runner->error;
    runner->ns =
        caps_has(tune_run->caps, FEATURE_TIMESTAMPS) ? job->tally.gpu_ns : job->tally.total_ns;
    runner->compile_ns = job->tally.compile_ns;
    if (job->state != JOB_DONE)
        *err = *job->error;
    else if (!ran_as_asked(runner, job))
        err->status =
            error_set(err, STATUS_OUT_OF_MEMORY, "there is no room for its packed copies");
    job_release(runner->job);
}

static enum status await_all(const struct call *call)
{
    struct tune_run *tune_run = call->context;
    for (; tune_run->ended < tune_run->submitted; tune_run->ended++) {
        if (!job_await(tune_run->runners[tune_run->ended].job, call->waiter))
            return STATUS_PENDING;
        collect(tune_run, &tune_run->runners[tune_run->ended]);
    }
    return STATUS_OK;
}

static enum status advance(const struct call *call)
{
    struct tune_run *tune_run = call->context;
    for (; tune_run->submitted < tune_run->count; tune_run->submitted++)
        TRY(submit(call->engine, &tune_run->runners[tune_run->submitted], call->err));
    return await_all(call);
}

static enum status abandon(const struct call *call)
{
    const struct tune_run *tune_run = call->context;
    for (size_t i = tune_run->submitted; i > tune_run->ended; i--)
        job_cancel(tune_run->runners[i - 1].job);
    return await_all(call);
}

enum status tune_run(struct suite_run *run, struct tune_runner *runners, size_t count,
                     struct error *err)
{
    struct tune_run tune_run = {.caps = run->caps, .runners = runners, .count = count};
    enum status status = engine_client_call(run->client, advance, &tune_run, err);
    if (status != STATUS_OK)
        engine_client_insist(run->client, abandon, &tune_run);
    return status;
}
