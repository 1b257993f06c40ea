/* Moves jobs from queued to ready, to the device, to their end. */
#include "engine/scheduler.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/internal.h"
#include "engine/run.h"

/* However long they are, two slices: one for the device to run, and one for it to find waiting. */
enum { MIN_SLICES_IN_FLIGHT = 2 };

static void take_turn(struct scheduler *scheduler);

static const struct job *ready_job(const struct heap_node *node)
{
    return (const struct job *)(const void *)((const char *)node -
                                              offsetof(struct job, ready_node));
}

static bool runs_before(const struct heap_node *a, const struct heap_node *b)
{
    return ready_job(a)->sequence < ready_job(b)->sequence;
}

static void set_stirred(struct scheduler *scheduler, struct job *job, bool stirred)
{
    if (stirred && !job->stirred)
        TAILQ_INSERT_TAIL(&scheduler->stirred, job, stirred_link);
    else if (!stirred && job->stirred)
        TAILQ_REMOVE(&scheduler->stirred, job, stirred_link);
    job->stirred = stirred;
}

static void set_compiling(struct scheduler *scheduler, struct job *job, bool compiling)
{
    if (compiling && !job->compiling) {
        scheduler->compiling++;
    } else if (!compiling && job->compiling) {
        scheduler->compiling--;
        job->status.compile_ns = clock_ns() - job->accepted_ns;
    }
    job->compiling = compiling;
}

static void wake_job(struct waiter *waiter)
{
    struct job *job = CONTAINER_OF(waiter, struct job, waiter);
    struct scheduler *scheduler = &job->engine->scheduler;
    if (job != scheduler->current)
        set_stirred(scheduler, job, true);
    timer_set(&scheduler->turn, 0);
}

/* Lets go of everything before the job's waiters hear, so that they find its memory free. */
static void end(struct scheduler *scheduler, struct job *job, const struct error *err)
{
    assert(job->slices_in_flight == 0);
    enum version_state failed =
        job->status.state == JOB_QUEUED ? VERSION_ABANDONED : VERSION_INVALID;
    run_mark_outputs(job->run, err ? failed : VERSION_READY);
    run_destroy(job->run);
    job->run = NULL;

    waiter_leave(&job->waiter);
    set_stirred(scheduler, job, false);
    set_compiling(scheduler, job, false);
    heap_remove(&scheduler->ready, &job->ready_node);
    if (scheduler->current == job)
        scheduler->current = NULL;
    TAILQ_REMOVE(&scheduler->live, job, link);
    job_end(job, err);
    wait_list_wake(&scheduler->job_ended);
}

/* Sends no more of a running job. It ends, with the first such error, when its slices are back. */
static void interrupt(struct scheduler *scheduler, struct job *job, const struct error *err)
{
    if (job->status.error.status == STATUS_OK)
        job->status.error = *err;
    if (scheduler->current == job)
        scheduler->current = NULL;
    run_mark_outputs(job->run, VERSION_INVALID);
}

static void end_if_finished(struct scheduler *scheduler, struct job *job)
{
    if (job->slices_in_flight > 0 || scheduler->current == job)
        return;
    struct error err = job->status.error;
    bool done = err.status == STATUS_OK &&
                run_collect(job->run, &job->arena, &job->status, &err) == STATUS_OK;
    end(scheduler, job, done ? NULL : &err);
}

static void slice_done(struct work *work)
{
    struct slice *slice = CONTAINER_OF(work, struct slice, work);
    struct job *job = slice->job;
    struct scheduler *scheduler = &job->engine->scheduler;
    scheduler->slices_in_flight--;
    scheduler->cost_in_flight_ns -= work->cost_ns;
    job->slices_in_flight--;
    if (work->failure) {
        interrupt(scheduler, job, work->failure);
    } else {
        job->status.gpu_ns += work->gpu_ns;
        job->status.dispatches += slice->dispatches;
        job->progress = slice->progress;
        if (slice->pauses)
            run_resume(job->run);
    }
    slice_free(slice);
    end_if_finished(scheduler, job);
    take_turn(scheduler);
}

static void send_slice(struct scheduler *scheduler, struct job *job)
{
    struct slice *slice = run_cut_slice(job->run);
    slice->job = job;
    slice->work.done = slice_done;
    job->slices_in_flight++;
    scheduler->slices_in_flight++;
    scheduler->cost_in_flight_ns += slice->work.cost_ns;
    executor_send(scheduler->executor, &slice->work);
    if (slice->last) {
        scheduler->current = NULL;
        run_mark_sent(job->run);
    }
}

static void review(struct scheduler *scheduler, struct job *job)
{
    set_stirred(scheduler, job, false);
    struct error err;
    enum status status = run_await_kernels(job->run, &err);
    set_compiling(scheduler, job, status == STATUS_PENDING);
    if (status == STATUS_OK || status == STATUS_PENDING) {
        enum status inputs = run_await_inputs(job->run, &err);
        status = inputs == STATUS_OK ? status : inputs;
    }

    if (status == STATUS_OK)
        heap_push(&scheduler->ready, &job->ready_node);
    else if (status != STATUS_PENDING)
        end(scheduler, job, &err);
}

/* Starts the current job or ends it, unless it has to wait: then returns false. */
static bool try_to_start(struct scheduler *scheduler, struct job *job)
{
    const struct error *failure = executor_failure(scheduler->executor);
    if (failure) {
        end(scheduler, job, failure);
        return true;
    }

    struct error err;
    enum status status = run_claim(job->run, &err);
    if (status == STATUS_PENDING)
        return false;
    if (status == STATUS_OK) {
        job_begin(job);
        run_start(job->run);
        return true;
    }
    /* Other jobs may yet give memory back. No later one starts meanwhile, so this cannot starve. */
    if (scheduler->slices_in_flight > 0 || scheduler->compiling > 0) {
        scheduler->current = NULL;
        heap_push(&scheduler->ready, &job->ready_node);
        return false;
    }
    end(scheduler, job, &err);
    return true;
}

/* Returns false if nothing can be done until something changes. */
static bool feed_device(struct scheduler *scheduler)
{
    if (scheduler->slices_in_flight >= MIN_SLICES_IN_FLIGHT &&
        scheduler->cost_in_flight_ns >= PLAN_STEP_NS)
        return false;
    if (!scheduler->current) {
        struct heap_node *next = heap_first(&scheduler->ready);
        if (!next)
            return false;
        heap_remove(&scheduler->ready, next);
        scheduler->current = CONTAINER_OF(next, struct job, ready_node);
    }
    if (scheduler->current->status.state == JOB_QUEUED)
        return try_to_start(scheduler, scheduler->current);
    if (run_is_paused(scheduler->current->run))
        return false;
    send_slice(scheduler, scheduler->current);
    return true;
}

static void take_turn(struct scheduler *scheduler)
{
    do {
        while (!TAILQ_EMPTY(&scheduler->stirred))
            review(scheduler, TAILQ_FIRST(&scheduler->stirred));
    } while (feed_device(scheduler));
}

static void on_turn(struct timer *timer)
{
    take_turn(CONTAINER_OF(timer, struct scheduler, turn));
}

void scheduler_init(struct scheduler *scheduler, struct loop *loop, struct executor *executor)
{
    *scheduler = (struct scheduler){.executor = executor, .ready.before = runs_before};
    TAILQ_INIT(&scheduler->live);
    TAILQ_INIT(&scheduler->stirred);
    TAILQ_INIT(&scheduler->job_ended);
    timer_init(&scheduler->turn, loop, on_turn);
}

void scheduler_free(struct scheduler *scheduler)
{
    assert(TAILQ_EMPTY(&scheduler->live));
    heap_free(&scheduler->ready);
    timer_free(&scheduler->turn);
}

void scheduler_add(struct scheduler *scheduler, struct job *job, struct run *run)
{
    job->run = run;
    job->waiter.wake = wake_job;
    run_bind(run, job->namespace, job->status.id, &job->waiter);
    TAILQ_INSERT_TAIL(&scheduler->live, job, link);
    set_stirred(scheduler, job, true);
    take_turn(scheduler);
}

/* A job whose work has all been sent is past stopping, and others may already follow it. */
static void cancel(struct scheduler *scheduler, struct job *job)
{
    struct error err = job_cancellation(job);
    if (job->status.state == JOB_QUEUED) {
        end(scheduler, job, &err);
    } else if (scheduler->current == job) {
        interrupt(scheduler, job, &err);
        end_if_finished(scheduler, job);
    }
}

void scheduler_cancel(struct scheduler *scheduler, struct job *job)
{
    cancel(scheduler, job);
    take_turn(scheduler);
}

void scheduler_cancel_all(struct scheduler *scheduler)
{
    for (struct job *job = TAILQ_FIRST(&scheduler->live), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        cancel(scheduler, job);
    }
}

bool scheduler_await_earlier(struct scheduler *scheduler, uint64_t sequence, struct waiter *waiter)
{
    const struct job *oldest = TAILQ_FIRST(&scheduler->live);
    if (!oldest || oldest->sequence >= sequence)
        return true;
    waiter_join(waiter, &scheduler->job_ended);
    return false;
}
