/* Collects the oldest job in flight, and tops the rest up. */
#include "bench/harness/job_window.h"

#include <stdio.h>
#include <string.h>

#include "engine/submission/batch.h"

static struct job **slot(struct pipeline *pipeline, uint64_t index)
{
    return &pipeline->jobs[index % PIPELINE_MAX_DEPTH];
}

static bool oldest_has_ended(struct pipeline *pipeline, struct waiter *waiter)
{
    return pipeline->ended < pipeline->submitted &&
           job_await(*slot(pipeline, pipeline->ended), waiter);
}

static void release_oldest(struct pipeline *pipeline)
{
    job_release(*slot(pipeline, pipeline->ended++));
}

static void name_kernels(struct pipeline *pipeline, const struct job_status *job)
{
    for (size_t i = 0; i < job->kernel_count; i++) {
        size_t length = strlen(pipeline->kernels);
        snprintf(pipeline->kernels + length, sizeof pipeline->kernels - length, "%s%s",
                 i > 0 ? " + " : "", job->kernels[i]);
    }
}

static enum status collect_oldest(struct pipeline *pipeline, struct error *err)
{
    const struct job_status *job = job_status(*slot(pipeline, pipeline->ended));
    if (job->state != JOB_DONE)
        return error_set(err, job->error->status, "%s", job->error->detail);
    if (pipeline->ended == 0)
        name_kernels(pipeline, job);
    if (pipeline->gpu_ns)
        pipeline->gpu_ns[pipeline->ended] = job->tally.gpu_ns;
    pipeline->compile_ns += job->tally.compile_ns;
    release_oldest(pipeline);
    return STATUS_OK;
}

static enum status submit_next(struct pipeline *pipeline, const struct call *call)
{
    if (!pipeline->next) {
        pipeline->params = (struct job_params){.program = pipeline->program, .unlisted = true};
        pipeline->next =
            batch_plan(call->engine, &(struct batch_params){
                                         .namespace = BENCH_NAMESPACE,
                                         .kernel_namespace = pipeline->kernel_namespace,
                                         .jobs = &pipeline->params,
                                         .count = 1,
                                         .max_returned_elements = UINT64_MAX,
                                     });
    }
    size_t blamed = 0;
    TRY(batch_await_kernels(pipeline->next, call->waiter, call->err));
    TRY(batch_check(pipeline->next, &blamed, call->err));
    TRY(batch_accept(pipeline->next, slot(pipeline, pipeline->submitted), call->err));
    pipeline->submitted++;
    batch_free(pipeline->next);
    pipeline->next = NULL;
    return STATUS_OK;
}

static enum status top_up(struct pipeline *pipeline, const struct call *call)
{
    while (pipeline->submitted < pipeline->count &&
           pipeline->submitted - pipeline->ended < pipeline->depth)
        TRY(submit_next(pipeline, call));
    return STATUS_OK;
}

static enum status advance(const struct call *call)
{
    struct pipeline *pipeline = call->context;
    TRY(top_up(pipeline, call));
    if (!oldest_has_ended(pipeline, call->waiter))
        return STATUS_PENDING;
    do
        TRY(collect_oldest(pipeline, call->err));
    while (oldest_has_ended(pipeline, call->waiter));
    return top_up(pipeline, call);
}

enum status pipeline_advance(struct proxy *proxy, struct pipeline *pipeline, struct error *err)
{
    return proxy_call(proxy, advance, pipeline, err);
}

static enum status abandon(const struct call *call)
{
    struct pipeline *pipeline = call->context;
    waiter_leave(call->waiter);
    batch_free(pipeline->next);
    pipeline->next = NULL;
    /* Newest first, so that none starts in the place of one that was just cancelled. */
    for (uint64_t i = pipeline->submitted; i > pipeline->ended; i--)
        job_cancel(*slot(pipeline, i - 1));
    while (oldest_has_ended(pipeline, call->waiter))
        release_oldest(pipeline);
    return pipeline->ended < pipeline->submitted ? STATUS_PENDING : STATUS_OK;
}

void pipeline_abandon(struct proxy *proxy, struct pipeline *pipeline)
{
    proxy_insist(proxy, abandon, pipeline);
}
