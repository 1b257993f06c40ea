/* Collects the oldest job in flight, and submits more to keep the window full. */
#include "bench/harness/job_window.h"

#include <stdio.h>
#include <string.h>

#include "engine/submission/batch.h"

static struct job **slot(struct job_window *window, uint64_t index)
{
    return &window->jobs[index % JOB_WINDOW_MAX_DEPTH];
}

static bool oldest_has_ended(struct job_window *window, struct waiter *waiter)
{
    return window->ended < window->submitted && job_await(*slot(window, window->ended), waiter);
}

static void release_oldest(struct job_window *window)
{
    job_release(*slot(window, window->ended++));
}

static void name_kernels(struct job_window *window, const struct job_status *job)
{
    for (size_t i = 0; i < job->kernel_count; i++) {
        size_t length = strlen(window->kernels);
        snprintf(window->kernels + length, sizeof window->kernels - length, "%s%s",
                 i > 0 ? " + " : "", job->kernels[i]);
    }
}

static enum status collect_oldest(struct job_window *window, struct error *err)
{
    const struct job_status *job = job_status(*slot(window, window->ended));
    if (job->state != JOB_DONE)
        return error_set(err, job->error->status, "%s", job->error->detail);
    if (window->ended == 0)
        name_kernels(window, job);
    if (window->gpu_ns)
        window->gpu_ns[window->ended] = job->tally.gpu_ns;
    window->compile_ns += job->tally.compile_ns;
    release_oldest(window);
    return STATUS_OK;
}

static enum status submit_next(struct job_window *window, const struct call *call)
{
    if (!window->next) {
        window->params = (struct job_params){.program = window->program, .unlisted = true};
        const struct batch_params batch = {.namespace = BENCH_NAMESPACE,
                                           .kernel_namespace = window->kernel_namespace,
                                           .jobs = &window->params,
                                           .count = 1};
        window->next = batch_create(engine_submitter(call->engine), &batch);
    }
    TRY(batch_prepare(window->next, call->waiter, call->err));
    TRY(batch_accept(window->next, slot(window, window->submitted), call->err));
    window->submitted++;
    batch_free(window->next);
    window->next = NULL;
    return STATUS_OK;
}

static enum status top_up(struct job_window *window, const struct call *call)
{
    while (window->submitted < window->count && window->submitted - window->ended < window->depth)
        TRY(submit_next(window, call));
    return STATUS_OK;
}

static enum status advance(const struct call *call)
{
    struct job_window *window = call->context;
    TRY(top_up(window, call));
    if (!oldest_has_ended(window, call->waiter))
        return STATUS_PENDING;
    do
        TRY(collect_oldest(window, call->err));
    while (oldest_has_ended(window, call->waiter));
    return top_up(window, call);
}

enum status job_window_advance(struct engine_client *client, struct job_window *window,
                               struct error *err)
{
    return engine_client_call(client, advance, window, err);
}

static enum status abandon(const struct call *call)
{
    struct job_window *window = call->context;
    waiter_leave(call->waiter);
    batch_free(window->next);
    window->next = NULL;
    /* Newest first, so that none starts in the place of one that was just cancelled. */
    for (uint64_t i = window->submitted; i > window->ended; i--)
        job_cancel(*slot(window, i - 1));
    while (oldest_has_ended(window, call->waiter))
        release_oldest(window);
    return window->ended < window->submitted ? STATUS_PENDING : STATUS_OK;
}

void job_window_abandon(struct engine_client *client, struct job_window *window)
{
    engine_client_insist(client, abandon, window);
}
