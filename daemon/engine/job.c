/* A job's life, from acceptance to its end. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/internal.h"
#include "engine/run.h"

static enum status check_admission(const struct engine *engine, const struct job_params *params,
                                   struct error *err)
{
    TRY(engine_check_ready(engine, err));
    if (!params->unlisted && engine->jobs.queued >= engine->max_queue)
        return error_set(err, STATUS_QUEUE_FULL,
                         "%" PRIu64
                         " jobs are waiting, which is the limit; try again when some have "
                         "run, or raise --max-queue",
                         engine->jobs.queued);
    return STATUS_OK;
}

static struct job *create(struct engine *engine, const struct job_params *params, uint64_t now_ns)
{
    struct job *job = NEW(struct job);
    job->engine = engine;
    job->namespace = arena_string(&job->arena, params->namespace);
    job->unlisted = params->unlisted;
    job->holders = 2; /* The engine and the caller. */
    job->accepted_ns = now_ns;
    job->routine = params->routine;
    TAILQ_INIT(&job->waiters);
    job->status.label = params->label ? arena_string(&job->arena, params->label) : NULL;
    job->status.base64 = params->base64;
    job->status.routine = params->routine;

    history_add(&engine->history, job);
    if (!job->unlisted) {
        engine->jobs.submitted++;
        engine->jobs.queued++;
    }
    return job;
}

static void note_kernels(struct job *job, const struct plan *plan)
{
    const char **names = ARENA_NEW(&job->arena, const char *, plan->kernels.count);
    for (size_t i = 0; i < plan->kernels.count; i++)
        names[i] = arena_string(&job->arena, plan->kernels.items[i].name);
    job->status.kernels = names;
    job->status.kernel_count = plan->kernels.count;
}

enum status job_submit(struct engine *engine, const struct job_params *params, struct job **out,
                       struct error *err)
{
    assert(!params->program != !params->routine);
    uint64_t now_ns = clock_ns();
    enum status status = check_admission(engine, params, err);
    if (status != STATUS_OK && params->routine)
        params->routine->destroy(params->routine);
    TRY(status);

    if (params->routine) {
        *out = create(engine, params, now_ns);
        routines_add(&engine->routines, *out);
        return STATUS_OK;
    }
    struct run *run = NULL;
    TRY(run_create(engine, params, &run, err));
    *out = create(engine, params, now_ns);
    note_kernels(*out, &run->plan);
    scheduler_add(&engine->scheduler, *out, run);
    return STATUS_OK;
}

enum status job_explain(struct engine *engine, const struct job_params *params, struct arena *arena,
                        struct plan *out, struct error *err)
{
    return run_plan(engine, params, true, arena, out, err);
}

enum status job_find(struct engine *engine, const char *namespace, const char *id, struct job **out,
                     struct error *err)
{
    TRY(history_find(&engine->history, namespace, id, out, err));
    job_hold(*out);
    return STATUS_OK;
}

struct job *job_hold(struct job *job)
{
    job->holders++;
    return job;
}

void job_release(struct job *job)
{
    if (!job || --job->holders > 0)
        return;
    assert(TAILQ_EMPTY(&job->waiters));
    if (job->routine)
        job->routine->destroy(job->routine);
    arena_free(&job->arena);
    free(job);
}

void job_begin(struct job *job)
{
    struct job_status *status = &job->status;
    assert(status->state == JOB_QUEUED);
    status->state = JOB_RUNNING;
    status->queue_ns = clock_ns() - job->accepted_ns - status->compile_ns;
    if (!job->unlisted) {
        job->engine->jobs.queued--;
        job->engine->jobs.running++;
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

void job_end(struct job *job, const struct error *err)
{
    struct job_status *status = &job->status;
    enum job_state before = status->state;
    status->total_ns = clock_ns() - job->accepted_ns;
    if (before == JOB_QUEUED)
        status->queue_ns = status->total_ns - status->compile_ns;

    if (err) {
        status->error = *err;
        status->state = err->status == STATUS_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
        log_write(err->status == STATUS_INTERNAL ? LOG_ERROR : LOG_DEBUG, "job %s: %s", status->id,
                  err->detail);
    } else {
        status->state = JOB_DONE;
        job->progress = 1;
    }
    if (!job->unlisted) {
        --*counter_of(&job->engine->jobs, before);
        ++*counter_of(&job->engine->jobs, status->state);
    }
    wait_list_wake(&job->waiters);
    history_retire(&job->engine->history, job);
    job_release(job);
}

struct error job_cancellation(const struct job *job)
{
    struct error err;
    enum status status =
        error_set(&err, STATUS_CANCELLED, "the job was cancelled %s%s",
                  job->status.state == JOB_QUEUED ? "before it started" : "while it ran",
                  job->engine->stopping ? ", because the daemon is stopping" : "");
    (void)status;
    return err;
}

static bool has_ended(const struct job *job)
{
    return job->status.state != JOB_QUEUED && job->status.state != JOB_RUNNING;
}

void job_cancel(struct job *job)
{
    if (has_ended(job))
        return;
    if (job->routine)
        routines_cancel(&job->engine->routines, job);
    else
        scheduler_cancel(&job->engine->scheduler, job);
}

bool job_await(struct job *job, struct waiter *waiter)
{
    if (!has_ended(job))
        waiter_join(waiter, &job->waiters);
    return has_ended(job);
}

const struct job_status *job_status(const struct job *job)
{
    return &job->status;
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
