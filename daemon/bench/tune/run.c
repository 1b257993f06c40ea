/* Submits a heat's jobs, and collects their times. */
#include "bench/tune/run.h"

#include <string.h>

#include "engine/submission/batch.h"

struct heat {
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
        .kind = OP_MATMUL,
        .a = &(struct operand){.kind = OPERAND_NAME, .name = runner->a},
        .b = &(struct operand){.kind = OPERAND_NAME, .name = runner->b},
        .out = runner->out,
        .precision = matmul_precision_names[runner->precision],
        .kernel = runner->kernel.variant ? name.chars : NULL,
        .repack = true,
    };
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

static void collect(const struct heat *heat, struct tune_runner *runner)
{
    const struct job_status *job = job_status(runner->job);
    struct error *err = &runner->error;
    runner->ns = caps_has(heat->caps, FEATURE_TIMESTAMPS) ? job->tally.gpu_ns : job->tally.total_ns;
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
    struct heat *heat = call->context;
    for (; heat->ended < heat->submitted; heat->ended++) {
        if (!job_await(heat->runners[heat->ended].job, call->waiter))
            return STATUS_PENDING;
        collect(heat, &heat->runners[heat->ended]);
    }
    return STATUS_OK;
}

static enum status advance(const struct call *call)
{
    struct heat *heat = call->context;
    for (; heat->submitted < heat->count; heat->submitted++)
        TRY(submit(call->engine, &heat->runners[heat->submitted], call->err));
    return await_all(call);
}

static enum status abandon(const struct call *call)
{
    const struct heat *heat = call->context;
    for (size_t i = heat->submitted; i > heat->ended; i--)
        job_cancel(heat->runners[i - 1].job);
    return await_all(call);
}

enum status tune_heat(struct run *run, struct tune_runner *runners, size_t count, struct error *err)
{
    struct heat heat = {.caps = run->caps, .runners = runners, .count = count};
    enum status status = proxy_call(run->proxy, advance, &heat, err);
    if (status != STATUS_OK)
        proxy_insist(run->proxy, abandon, &heat);
    return status;
}
