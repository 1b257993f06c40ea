/* A job's life, from acceptance to its end. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "engine/internal.h"

/* The names of a few kernels. Ended jobs are kept by the hundred thousand. */
enum { USUAL_ARENA_BYTES = 96 };

static void note_kernels(struct job *job, const struct plan *plan)
{
    const char **names = ARENA_NEW(&job->arena, const char *, plan->kernels.count);
    for (size_t i = 0; i < plan->kernels.count; i++)
        names[i] = arena_string(&job->arena, plan->kernels.items[i].name);
    job->status.kernels = names;
    job->status.kernel_count = plan->kernels.count;
}

static void on_deadline(struct timer *timer)
{
    struct job *job = CONTAINER_OF(timer, struct job, deadline);
    job->timed_out = !job->stop_requested;
    job_cancel(job);
}

uint64_t job_host_bytes(const struct job_params *params)
{
    return sizeof(struct job) + (params->label ? strlen(params->label) : 0);
}

struct job *job_create(struct engine *engine, const struct job_origin *origin,
                       const struct job_params *params, const struct plan *plan,
                       uint64_t host_bytes, uint64_t now_ns)
{
    struct job *job = NEW(struct job);
    job->engine = engine;
    job->tenant = tenant_ref(&engine->tenants, origin->namespace);
    job->account = origin->account;
    job->principal = origin->principal;
    job->unlisted = params->unlisted;
    job->refcount = 2;
    job->accepted_ns = now_ns;
    job->host_bytes = host_bytes;
    job->host_job = params->host_job;
    TAILQ_INIT(&job->waiters);
    arena_start_small(&job->arena, USUAL_ARENA_BYTES);
    job->status.label = params->label ? arena_string(&job->arena, params->label) : NULL;
    job->status.priority = params->priority;
    job->status.base64 = params->base64;
    job->status.single_op = params->single_op;
    job->status.host_job = params->host_job;
    if (plan)
        note_kernels(job, plan);
    job->timeout_ns = params->timeout_ns;
    if (job->timeout_ns) {
        timer_init(&job->deadline, engine->loop, on_deadline);
        timer_set(&job->deadline, job->timeout_ns);
    }

    job_table_add(&engine->job_table, job);
    if (!job->unlisted) {
        engine->jobs.submitted++;
        engine->jobs.queued++;
        engine->jobs.host_bytes += host_bytes;
        job->account->used[RESOURCE_QUEUE]++;
        job->account->used[RESOURCE_QUEUE_BYTES] += host_bytes;
    }
    return job;
}

enum status job_find(struct engine *engine, const char *namespace, const char *id, struct job **out,
                     struct error *err)
{
    TRY(job_table_find(&engine->job_table, namespace, id, out, err));
    job_ref(*out);
    return STATUS_OK;
}

enum status job_list(struct engine *engine, const char *namespace, const char *after,
                     unsigned states, struct job **out, size_t limit, size_t *count,
                     struct error *err)
{
    struct job *job = NULL;
    bool live_only = states >> JOB_DONE == 0;
    TRY(job_table_find_after(&engine->job_table, tenant_find(&engine->tenants, namespace), after,
                             live_only, &job, err));
    for (*count = 0; job && *count < limit; job = job_table_next(job, live_only))
        if (states >> job->status.state & 1)
            out[(*count)++] = job_ref(job);
    return STATUS_OK;
}

struct job *job_ref(struct job *job)
{
    job->refcount++;
    return job;
}

void job_release(struct job *job)
{
    if (!job || --job->refcount > 0)
        return;
    assert(TAILQ_EMPTY(&job->waiters));
    if (job->host_job)
        job->host_job->destroy(job->host_job);
    flow_release(job->flow);
    tenant_release(job->tenant);
    arena_free(&job->arena);
    free(job);
}

/* Applies the daemon's limit on running time, unless the job's own timeout comes sooner. */
static void cap_running_time(struct job *job, uint64_t waited_ns)
{
    uint64_t limit_ns = job->engine->limits.job_seconds * NS_PER_SECOND;
    job->capped = limit_ns && (!job->timeout_ns || waited_ns + limit_ns < job->timeout_ns);
    if (!job->capped)
        return;
    timer_free(&job->deadline);
    timer_init(&job->deadline, job->engine->loop, on_deadline);
    timer_set(&job->deadline, limit_ns);
}

void job_begin(struct job *job)
{
    struct job_status *status = &job->status;
    assert(status->state == JOB_QUEUED);
    status->state = JOB_RUNNING;
    status->tally.queue_ns = clock_ns() - job->accepted_ns - status->tally.compile_ns;
    if (!job->unlisted) {
        job->account->used[RESOURCE_QUEUE]--;
        job->engine->jobs.queued--;
        job->engine->jobs.running++;
        cap_running_time(job, status->tally.queue_ns + status->tally.compile_ns);
    }
}

static uint64_t *counter_of(struct job_counts *counts, enum job_state state)
{
    uint64_t *const counters[] = {
        [JOB_QUEUED] = &counts->queued,       [JOB_RUNNING] = &counts->running,
        [JOB_DONE] = &counts->done,           [JOB_FAILED] = &counts->failed,
        [JOB_CANCELLED] = &counts->cancelled,
    };
    return counters[state];
}

static void count_end(const struct job *job, enum job_state before)
{
    struct engine *engine = job->engine;
    --*counter_of(&engine->jobs, before);
    ++*counter_of(&engine->jobs, job->status.state);
    engine->jobs.host_bytes -= job->host_bytes;
    job->account->used[RESOURCE_QUEUE] -= before == JOB_QUEUED;
    job->account->used[RESOURCE_QUEUE_BYTES] -= job->host_bytes;
    histogram_add(&engine->timings.total, job->status.tally.total_ns);
    histogram_add(&engine->timings.queue, job->status.tally.queue_ns);
}

static void announce(const struct tenant *tenant, const struct job *job)
{
    struct job_watcher *watcher = NULL;
    LIST_FOREACH (watcher, &tenant->watchers, link)
        watcher->ended(watcher, job);
}

void job_dismiss_watchers(const struct engine *engine)
{
    if (!engine->stopping || engine->jobs.queued + engine->jobs.running > 0)
        return;
    size_t cursor = 0;
    for (const struct tenant *tenant; (tenant = table_next(&engine->tenants, &cursor));)
        announce(tenant, NULL);
}

void job_note_error(struct job *job, const struct error *err)
{
    if (!job->status.error)
        job->status.error = arena_copy(&job->arena, err, sizeof *err);
}

void job_end(struct job *job, const struct error *err)
{
    struct job_status *status = &job->status;
    enum job_state before = status->state;
    status->tally.total_ns = clock_ns() - job->accepted_ns;
    if (before == JOB_QUEUED)
        status->tally.queue_ns = status->tally.total_ns - status->tally.compile_ns;

    if (err) {
        job_note_error(job, err);
        status->state = err->status == STATUS_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
        log_write(err->status == STATUS_INTERNAL ? LOG_ERROR : LOG_DEBUG, "job %s: %s", status->id,
                  err->detail);
    } else {
        status->state = JOB_DONE;
        job->progress = 1;
    }
    if (!job->unlisted) {
        count_end(job, before);
        announce(job->tenant, job);
        job_dismiss_watchers(job->engine);
    }
    timer_free(&job->deadline);
    wait_list_wake(&job->waiters);
    job_table_retire(&job->engine->job_table, job);
    job_release(job);
}

struct error job_stop_error(const struct job *job)
{
    const struct error *failure = engine_failure(job->engine);
    if (failure)
        return *failure;
    struct error err;
    const char *when = job->status.state == JOB_QUEUED ? "before it started" : "while it ran";
    if (job->timed_out && job->capped)
        err.status = error_set(&err, STATUS_TIMEOUT,
                               "the job ran for the %" PRIu64 " s that this daemon allows; split "
                               "it into shorter jobs, or raise --max-job-seconds",
                               job->engine->limits.job_seconds);
    else if (job->timed_out)
        err.status = error_set(&err, STATUS_TIMEOUT,
                               "the job reached its timeout_ms of %g %s; allow it more time, or "
                               "give it a higher priority",
                               ns_to_ms(job->timeout_ns), when);
    else
        err.status = error_set(&err, STATUS_CANCELLED, "the job was cancelled %s%s", when,
                               job->engine->stopping ? ", because the daemon is stopping" : "");
    return err;
}

bool job_has_ended(const struct job *job)
{
    return job->status.state != JOB_QUEUED && job->status.state != JOB_RUNNING;
}

void job_cancel(struct job *job)
{
    if (job_has_ended(job))
        return;
    if (job->host_job)
        host_jobs_cancel(&job->engine->host_jobs, job);
    else
        scheduler_stop(&job->engine->scheduler, job);
}

bool job_await(struct job *job, struct waiter *waiter)
{
    if (!job_has_ended(job))
        waiter_join(waiter, &job->waiters);
    return job_has_ended(job);
}

void job_watch(struct engine *engine, const char *namespace, struct job_watcher *watcher)
{
    watcher->tenant = tenant_ref(&engine->tenants, namespace);
    LIST_INSERT_HEAD(&watcher->tenant->watchers, watcher, link);
}

void job_unwatch(struct job_watcher *watcher)
{
    if (!watcher->tenant)
        return;
    LIST_REMOVE(watcher, link);
    tenant_release(watcher->tenant);
    watcher->tenant = NULL;
}

const struct job_status *job_status(const struct job *job)
{
    return &job->status;
}

const struct principal *job_principal(const struct job *job)
{
    return &job->principal;
}

double job_progress(const struct job *job)
{
    return job->progress;
}

bool job_stop_requested(const struct job *job)
{
    return job->stop_requested;
}

void job_report_progress(struct job *job, double progress)
{
    job->progress = progress;
}
