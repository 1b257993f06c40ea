/* The protocol of submission: plan, wait for kernels, plan again if need be, and accept. */
#include "engine/submission/batch.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "engine/durable/commit_queue.h"
#include "engine/jobs/job_table.h"
#include "engine/scheduling/host_jobs.h"
#include "engine/scheduling/scheduler.h"
#include "engine/submission/batch_planner.h"
#include "engine/submission/queue_limits.h"
#include "engine/submission/submitter.h"

/* A batch goes back to a worker this many times if the buffers that it names keep changing. After
 * that the loop thread plans it, so that it is sure to be accepted or refused. */
enum { MAX_REPLANS = 8 };

struct batch {
    const struct submitter *submitter;
    struct batch_params params;
    struct principal principal;
    struct batch_planner planner;
    struct batch_report report;
    uint64_t waiting_since_ns, compile_ns; /* The time spent waiting for users' kernels. */
    uint64_t first_sequence;               /* Of the earlier jobs, if the request is a repeat. */
    unsigned replans;
    bool stale; /* It has no plans yet, or they were made for other kernels. */
    bool accepted;
    struct execution *executions[];
};

struct batch *batch_create(const struct submitter *submitter, const struct batch_params *params)
{
    const struct execution_env *env = submitter->executions;
    struct batch *batch =
        alloc_zeroed(1, sizeof *batch + params->count * sizeof(struct execution *));
    batch->submitter = submitter;
    batch->params = *params;
    if (!params->account)
        batch->params.account = namespace_account(submitter->jobs->namespaces, params->namespace);
    if (!params->max_returned_elements)
        batch->params.max_returned_elements = UINT64_MAX;
    batch->principal = params->principal ? *params->principal
                                         : principal_of(batch->params.account, params->namespace);

    struct batch_planner *planner = &batch->planner;
    planner->params = &batch->params;
    planner->env = env;
    planner->tuning = submitter->tuning;
    planner->executions = batch->executions;
    planner->overlay = (struct store_overlay){.store = env->store, .namespace = params->namespace};
    planner->user_kernels = (struct user_kernel_set){
        .settings = env->settings,
        .registry = submitter->registry,
        .cache = env->kernels,
        .namespace = params->kernel_namespace ? params->kernel_namespace : params->namespace,
        .principal = &batch->principal,
        .named_only = params->named_kernels_only};
    for (size_t i = 0; i < params->count; i++)
        if (params->jobs[i].program)
            user_kernel_set_gather(&planner->user_kernels, &params->jobs[i].program->ops);
    batch->stale = planner->user_kernels.needs.count > 0;
    if (!batch->stale)
        batch_planner_run(planner);
    return batch;
}

static enum status await_kernels(struct batch *batch, struct waiter *waiter)
{
    if (batch->waiting_since_ns)
        batch->compile_ns += clock_ns() - batch->waiting_since_ns;
    bool built = user_kernel_set_await(&batch->planner.user_kernels, waiter, &batch->stale);
    batch->waiting_since_ns = built ? 0 : clock_ns();
    return built ? STATUS_OK : STATUS_PENDING;
}

void batch_replan(struct batch *batch)
{
    batch_planner_run(&batch->planner);
    batch->stale = false;
    batch->replans++;
}

enum status batch_prepare(struct batch *batch, struct waiter *waiter, struct error *err)
{
    const struct submitter *submitter = batch->submitter;
    const struct batch_params *params = &batch->params;
    const struct batch_planner *planner = &batch->planner;
    struct batch_report *report = &batch->report;
    *report = (struct batch_report){.faulty_job = SIZE_MAX};
    if (planner->user_kernels.needs.count > 0) {
        TRY(health_check_ready(submitter->health, err));
        TRY(await_kernels(batch, waiter));
    }
    bool outdated = batch->stale || !store_overlay_holds(&planner->overlay);
    report->needs_worker = outdated && params->has_worker && batch->replans < MAX_REPLANS;
    if (report->needs_worker)
        return STATUS_PENDING;

    /* A repeat is recognised before it is checked, since its first run may have changed buffers. */
    if (params->key && !params->explain)
        TRY(idempotency_lookup(submitter->idempotency, params->key, params->count,
                               &report->repeated, &batch->first_sequence, err));
    if (report->repeated)
        return STATUS_OK;

    TRY(health_check_ready(submitter->health, err));
    if (outdated)
        batch_replan(batch);
    report->returned_elements = planner->returned_elements;
    if (planner->error.status != STATUS_OK) {
        *err = planner->error;
        report->faulty_job = planner->planned;
        report->faulty_module = user_kernel_set_blame(&planner->user_kernels, err);
    }
    return planner->error.status;
}

const struct batch_report *batch_report(const struct batch *batch)
{
    return &batch->report;
}

const struct plan *batch_job_plan(const struct batch *batch, size_t index)
{
    return &execution_plan(batch->executions[index])->plan;
}

static struct job *queue_job(struct batch *batch, size_t index, const struct job_origin *origin,
                             uint64_t now_ns)
{
    const struct submitter *submitter = batch->submitter;
    struct execution *execution = batch->executions[index];
    struct job *job =
        job_create(submitter->jobs, origin, &batch->params.jobs[index],
                   execution ? batch_job_plan(batch, index) : NULL,
                   batch_planner_job_bytes(&batch->planner, index), now_ns - batch->compile_ns);
    job->status.tally.compile_ns = batch->compile_ns;
    if (!execution) {
        host_jobs_add(submitter->host_jobs, job);
        return job;
    }
    batch->executions[index] = NULL;
    scheduler_add(submitter->scheduler, job, execution);

    /* The key goes to the disk together with any durable buffers that the job changes. */
    const struct idempotency_key *key = batch->params.key;
    if (key && execution_disk_commit(execution))
        commit_note_idempotency_key(execution_disk_commit(execution), key->text, key->digest);
    return job;
}

static enum status queue_jobs(struct batch *batch, const struct job_origin *origin,
                              struct job **out, struct error *err)
{
    const struct submitter *submitter = batch->submitter;
    const struct batch_params *params = &batch->params;
    const struct queue_demand demand = {origin, batch->executions, params->count,
                                        batch->planner.host_bytes};
    if (params->count > 0 && !params->jobs[0].unlisted)
        TRY(queue_limits_check(batch->planner.env->settings, batch->planner.env->kernels, &demand,
                               err));

    batch->accepted = true;
    if (params->key)
        idempotency_remember(submitter->idempotency, params->key, submitter->jobs->next_sequence,
                             0);
    uint64_t now_ns = clock_ns();
    for (size_t i = 0; i < params->count; i++)
        out[i] = queue_job(batch, i, origin, now_ns);
    scheduler_advance(submitter->scheduler);
    return STATUS_OK;
}

enum status batch_accept(struct batch *batch, struct job **out, struct error *err)
{
    const struct batch_params *params = &batch->params;
    struct job_table *jobs = batch->submitter->jobs;
    if (batch->report.repeated)
        return job_table_find_range(jobs, params->namespace, batch->first_sequence, params->count,
                                    out, err);

    assert(batch->planner.error.status == STATUS_OK && !batch->accepted && !params->explain);
    const struct job_origin origin = {namespace_ref(jobs->namespaces, params->namespace),
                                      params->account, batch->principal};
    enum status status = queue_jobs(batch, &origin, out, err);
    namespace_release(origin.space);
    return status;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    batch_planner_discard(&batch->planner);
    user_kernel_set_free(&batch->planner.user_kernels);
    for (size_t i = 0; !batch->accepted && i < batch->params.count; i++) {
        struct host_job *host_job = batch->params.jobs[i].host_job;
        if (host_job)
            host_job->destroy(host_job);
    }
    free(batch);
}

enum status batch_submit(const struct submitter *submitter, const struct batch_params *params,
                         struct job **out, struct error *err)
{
    struct batch *batch = batch_create(submitter, params);
    assert(!batch->stale && !params->has_worker);
    enum status status = batch_prepare(batch, NULL, err);
    if (status == STATUS_OK)
        status = batch_accept(batch, out, err);
    batch_free(batch);
    return status;
}
