/* Plans a batch's jobs in turn, each against what the earlier ones will leave, and admits them. */
#include "engine/submission/batch.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "engine/internal.h"
#include "engine/execution/execution.h"
#include "engine/submission/store_overlay.h"
#include "engine/submission/user_kernel_set.h"
#include "proto/formats/tensor_json.h"

/* How many kernels each token's jobs can always hold. */
enum { ASSURED_KERNELS = 128 };

struct batch {
    struct engine *engine;
    struct batch_params params;
    struct account *account;
    struct principal principal;
    struct store_overlay overlay;
    struct user_kernel_set user_kernels;
    uint64_t waiting_since_ns, compile_ns; /* For its kernels. */
    bool stale; /* Its plans, if it has any, were made for other kernels. */
    bool accepted;

    size_t planned; /* Jobs so far, so the one at fault if planning failed. */
    uint64_t host_bytes, returned_elements;
    uint64_t tuning_edition;
    enum status status;
    struct error error;
    struct execution *executions[]; /* NULL for a routine. */
};

static uint64_t host_bytes_of(const struct job_params *params, const struct execution *execution)
{
    return job_host_bytes(params) + (execution ? execution_host_bytes(execution) : 0);
}

static enum status refuse_bytes(uint64_t bytes, const char *limit_name, uint64_t limit,
                                struct error *err)
{
    return error_set(
        err, STATUS_TOO_LARGE,
        "queueing this takes at least %s of the host's memory, and %s is %s; send fewer "
        "ops at a time, or raise --max-queue-bytes",
        size_text(bytes).chars, limit_name, size_text(limit).chars);
}

static enum status check_totals(const struct batch *batch, struct error *err)
{
    uint64_t max_bytes = batch->engine->limits.queue_bytes;
    if (batch->host_bytes > max_bytes)
        return refuse_bytes(batch->host_bytes, "the limit", max_bytes, err);
    if (batch->returned_elements > batch->params.max_returned_elements)
        return error_set(err, STATUS_TOO_LARGE,
                         "the batch returns %" PRIu64 " elements up to this job, and a reply may "
                         "have %" PRIu64
                         "; write results to buffers and read those with format=npy",
                         batch->returned_elements, batch->params.max_returned_elements);
    return STATUS_OK;
}

static enum status check_readonly(const struct plan *plan, struct error *err)
{
    bool writes = plan->outputs.count > 0;
    if (!writes && plan->frees.count == 0)
        return STATUS_OK;
    return error_set(err, STATUS_FORBIDDEN,
                     "the token is readonly, and this job %s the buffer \"%s\"; write only "
                     "temporaries, whose names start with _, and list them in \"return\"",
                     writes ? "writes" : "frees",
                     writes ? plan->outputs.items[0].name : plan->frees.items[0]);
}

static enum status create_execution(struct batch *batch, const struct tuning *tuning,
                                    const struct job_params *job, struct execution **out,
                                    struct error *err)
{
    struct plan_request order = {
        .planner = job->planner ? job->planner : plan_build,
        .params = {.program = job->program,
                   .caps = engine_caps(batch->engine),
                   .tuning = tuning,
                   .lookup = store_overlay_look_up,
                   .context = &batch->overlay,
                   .find_kernel = user_kernel_set_find,
                   .kernels = &batch->user_kernels,
                   .max_returned_elements = batch->params.max_returned_elements,
                   .explain = batch->params.explain},
        .program_id = job->program_id,
        .tuning_edition = batch->tuning_edition,
    };
    user_kernel_set_list_serials(&batch->user_kernels, &job->program->ops, &order.kernel_serials);
    enum status status = execution_create(batch->engine, batch->account, job, &order, out, err);
    text_free(&order.kernel_serials);
    return status;
}

static enum status plan_job(struct batch *batch, const struct tuning *tuning,
                            const struct job_params *job, struct execution **out, struct error *err)
{
    assert(!job->program != !job->host_job);
    if (job->program) {
        TRY(create_execution(batch, tuning, job, out, err));
        const struct plan *plan = (*out)->plan;
        if (batch->params.readonly && !batch->params.explain)
            TRY(check_readonly(plan, err));
        store_overlay_apply(&batch->overlay, plan);
        for (size_t i = 0; i < plan->returns.count; i++)
            batch->returned_elements +=
                tensor_json_count(&plan->returns.items[i].type.shape, TENSOR_ENCODING_JSON);
    }
    batch->host_bytes += host_bytes_of(job, *out);
    return check_totals(batch, err);
}

static enum status plan_jobs(struct batch *batch)
{
    struct tuning tuning;
    batch->tuning_edition = tuning_holder_read(batch->engine, &tuning);
    batch->host_bytes = batch->returned_elements = 0;
    for (batch->planned = 0; batch->planned < batch->params.count; batch->planned++)
        TRY(plan_job(batch, &tuning, &batch->params.jobs[batch->planned],
                     &batch->executions[batch->planned], &batch->error));
    return STATUS_OK;
}

static void discard_plans(struct batch *batch)
{
    for (size_t i = 0; i < batch->params.count; i++) {
        execution_discard(batch->executions[i]);
        batch->executions[i] = NULL;
    }
    store_overlay_clear(&batch->overlay);
}

struct batch *batch_plan(struct engine *engine, const struct batch_params *params)
{
    struct batch *batch =
        alloc_zeroed(1, sizeof *batch + params->count * sizeof(struct execution *));
    batch->engine = engine;
    batch->params = *params;
    batch->account = params->count > 0 ? params->jobs[0].account : NULL;
    if (params->count > 0 && !batch->account)
        batch->account = engine_account(engine, params->namespace);
    batch->principal =
        params->principal ? *params->principal : principal_of(batch->account, params->namespace);
    batch->overlay =
        (struct store_overlay){.store = &engine->store, .namespace = params->namespace};
    batch->user_kernels = (struct user_kernel_set){
        .engine = engine,
        .namespace = params->kernel_namespace ? params->kernel_namespace : params->namespace,
        .principal = &batch->principal,
        .named_only = params->named_kernels_only};
    for (size_t i = 0; i < params->count; i++)
        if (params->jobs[i].program)
            user_kernel_set_gather(&batch->user_kernels, &params->jobs[i].program->ops);
    batch->stale = batch->user_kernels.links.count > 0;
    if (!batch->stale)
        batch->status = plan_jobs(batch);
    return batch;
}

enum status batch_await_kernels(struct batch *batch, struct waiter *waiter, struct error *err)
{
    if (batch->user_kernels.links.count == 0)
        return STATUS_OK;
    TRY(engine_check_ready(batch->engine, err));
    if (batch->waiting_since_ns)
        batch->compile_ns += clock_ns() - batch->waiting_since_ns;
    bool built = user_kernel_set_await(&batch->user_kernels, waiter, &batch->stale);
    batch->waiting_since_ns = built ? 0 : clock_ns();
    return built ? STATUS_OK : STATUS_PENDING;
}

bool batch_is_planned(const struct batch *batch)
{
    return !batch->stale && store_overlay_holds(&batch->overlay);
}

void batch_finish_plans(struct batch *batch)
{
    discard_plans(batch);
    batch->status = plan_jobs(batch);
    batch->stale = false;
}

enum status batch_check(struct batch *batch, size_t *blamed, struct error *err)
{
    *blamed = SIZE_MAX;
    TRY(engine_check_ready(batch->engine, err));
    if (!batch_is_planned(batch))
        batch_finish_plans(batch);
    if (batch->status != STATUS_OK) {
        *blamed = batch->planned;
        *err = batch->error;
    }
    return batch->status;
}

const struct module *batch_faulty_module(const struct batch *batch, const struct error *err)
{
    return user_kernel_set_blame(&batch->user_kernels, err);
}

const struct plan *batch_job_plan(const struct batch *batch, size_t index)
{
    return batch->executions[index] ? batch->executions[index]->plan : NULL;
}

uint64_t batch_returned_elements(const struct batch *batch)
{
    return batch->returned_elements;
}

static enum status check_places(const struct account *account, uint64_t count, uint64_t limit,
                                struct error *err)
{
    if (account_has_room(account, RESOURCE_QUEUE, count, limit))
        return STATUS_OK;
    if (count > account_ceiling(account, limit))
        return error_set(err, STATUS_TOO_LARGE,
                         "the batch has %" PRIu64 " jobs, and %s for the queue is %" PRIu64 "; "
                         "split it, or raise --max-queue",
                         count, account_limit_name(account), account_ceiling(account, limit));
    return error_set(err, STATUS_QUEUE_FULL,
                     "%" PRIu64 " jobs are waiting, and %" PRIu64 " more would pass %s of %" PRIu64
                     "; try again when some have run, or raise --max-queue",
                     account->used[RESOURCE_QUEUE], count, account_limit_name(account),
                     account_allowance(account, RESOURCE_QUEUE, limit));
}

static enum status check_bytes(const struct account *account, uint64_t bytes, uint64_t limit,
                               struct error *err)
{
    if (account_has_room(account, RESOURCE_QUEUE_BYTES, bytes, limit))
        return STATUS_OK;
    if (bytes > account_ceiling(account, limit))
        return refuse_bytes(bytes, account_limit_name(account), account_ceiling(account, limit),
                            err);
    return error_set(err, STATUS_QUEUE_FULL,
                     "accepted jobs hold %s of the host's memory, and %s more would pass %s of %s; "
                     "try again when some have run, or raise --max-queue-bytes",
                     size_text(account->used[RESOURCE_QUEUE_BYTES]).chars, size_text(bytes).chars,
                     account_limit_name(account),
                     size_text(account_allowance(account, RESOURCE_QUEUE_BYTES, limit)).chars);
}

/* The kernels that the batch's jobs need and that no accepted job holds, each once. */
static size_t count_new_kernels(const struct batch *batch)
{
    struct table seen = {0};
    for (size_t i = 0; i < batch->params.count; i++) {
        struct execution *execution = batch->executions[i];
        for (size_t k = 0; execution && k < execution->plan->kernels.count; k++) {
            const struct plan_kernel *kernel = &execution->plan->kernels.items[k];
            struct hashed_key key = execution->shared->kernel_keys[k];
            if (kernel_is_paid_for(batch->engine->kernels, kernel, key))
                continue;
            if (kernel->built)
                key = table_hash((const void *)&kernel->built, sizeof(struct kernel *));
            if (!table_find_hashed(&seen, key))
                table_insert(&seen, key.bytes, key.size, execution);
        }
    }
    size_t count = seen.count;
    table_free(&seen);
    return count;
}

/* A token whose jobs hold few kernels may go past the limit, so that none can shut another out. */
static bool may_pass_limit(const struct batch *batch, uint64_t count, uint64_t limit)
{
    const struct tenant *tenant = tenant_find(&batch->engine->tenants, batch->params.namespace);
    const struct backlog *backlog =
        tenant ? backlogs_find(&tenant->backlogs, batch->principal.ids[LEVEL_TOKEN]) : NULL;
    return count + (backlog ? backlog->kernels : 0) <= ASSURED_KERNELS &&
           batch->account->used[RESOURCE_PIPELINES] < 2 * limit;
}

/* One request may have half of the limit. */
static enum status check_kernels(const struct batch *batch, struct error *err)
{
    const struct account *account = batch->account;
    uint64_t limit = pipeline_cache_max_held(batch->engine->kernels), count = 0;
    for (size_t i = 0; i < batch->params.count; i++)
        count += batch->executions[i] ? batch->executions[i]->plan->kernels.count : 0;
    if (count > limit / 2 || !account_has_room(account, RESOURCE_PIPELINES, count, limit))
        count = count_new_kernels(batch);

    if (count > limit / 2)
        return error_set(err, STATUS_TOO_LARGE,
                         "this request needs %" PRIu64 " different kernels, and on this device one "
                         "may have %" PRIu64 "; split it, or use fewer different expressions",
                         count, limit / 2);
    if (count > 0 && !account_has_room(account, RESOURCE_PIPELINES, count, limit) &&
        !may_pass_limit(batch, count, limit))
        return error_set(err, STATUS_QUEUE_FULL,
                         "accepted jobs hold %" PRIu64 " different kernels, and %" PRIu64 " more "
                         "would pass %s of %" PRIu64 "; try again when some have run",
                         account->used[RESOURCE_PIPELINES], count, account_limit_name(account),
                         account_allowance(account, RESOURCE_PIPELINES, limit));
    return STATUS_OK;
}

static enum status check_admission(const struct batch *batch, struct error *err)
{
    const struct engine_limits *limits = &batch->engine->limits;
    if (batch->params.count == 0 || batch->params.jobs[0].unlisted)
        return STATUS_OK;
    TRY(check_places(batch->account, batch->params.count, limits->queue, err));
    TRY(check_bytes(batch->account, batch->host_bytes, limits->queue_bytes, err));
    return check_kernels(batch, err);
}

enum status batch_accept(struct batch *batch, struct job **out, struct error *err)
{
    assert(batch->status == STATUS_OK && !batch->accepted && !batch->params.explain);
    TRY(check_admission(batch, err));
    batch->accepted = true;

    struct engine *engine = batch->engine;
    const struct job_origin origin = {batch->params.namespace, batch->account, batch->principal};
    uint64_t now_ns = clock_ns();
    for (size_t i = 0; i < batch->params.count; i++) {
        const struct job_params *params = &batch->params.jobs[i];
        struct execution *execution = batch->executions[i];
        batch->executions[i] = NULL;
        out[i] = job_create(engine, &origin, params, execution ? execution->plan : NULL,
                            host_bytes_of(params, execution), now_ns - batch->compile_ns);
        out[i]->status.tally.compile_ns = batch->compile_ns;
        if (execution)
            scheduler_add(&engine->scheduler, out[i], execution);
        else
            host_jobs_add(&engine->host_jobs, out[i]);
    }
    scheduler_advance(&engine->scheduler);
    return STATUS_OK;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    discard_plans(batch);
    user_kernel_set_free(&batch->user_kernels);
    for (size_t i = 0; !batch->accepted && i < batch->params.count; i++) {
        struct host_job *host_job = batch->params.jobs[i].host_job;
        if (host_job)
            host_job->destroy(host_job);
    }
    free(batch);
}

enum status batch_submit_one(struct engine *engine, const char *namespace,
                             const struct job_params *params, struct job **out, struct error *err)
{
    struct batch *batch = batch_plan(engine, &(struct batch_params){
                                                 .namespace = namespace,
                                                 .jobs = params,
                                                 .count = 1,
                                                 .max_returned_elements = UINT64_MAX,
                                             });
    size_t blamed = 0;
    enum status status = batch_check(batch, &blamed, err);
    if (status == STATUS_OK)
        status = batch_accept(batch, out, err);
    batch_free(batch);
    return status;
}
