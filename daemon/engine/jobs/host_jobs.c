/* Starts each routine's thread, and ends its job when the thread returns. */
#include "engine/jobs/host_jobs.h"

#include "base/async/thread.h"
#include "base/system/alloc.h"

static void *run_routine(void *context)
{
    struct routines *routines = context;
    struct job *job = routines->running;
    routines->status = job->routine->run(job->routine, job->engine, job, &routines->error);
    loop_post(engine_loop(job->engine), &routines->returned);
    return NULL;
}

static void end(struct routines *routines, struct job *job, const struct error *err)
{
    TAILQ_REMOVE(&routines->live, job, link);
    job_end(job, err);
}

static void start_next(struct routines *routines)
{
    while (!routines->running && !TAILQ_EMPTY(&routines->live)) {
        struct job *job = TAILQ_FIRST(&routines->live);
        job_begin(job);
        routines->running = job;
        struct error err;
        if (thread_start("routine", run_routine, routines, &routines->thread, &err) != STATUS_OK) {
            routines->running = NULL;
            end(routines, job, &err);
        }
    }
}

/* So that accounts take turns. */
static void send_to_the_back(struct routines *routines, const struct account *account)
{
    struct job_list theirs = TAILQ_HEAD_INITIALIZER(theirs);
    for (struct job *job = TAILQ_FIRST(&routines->live), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (job->account == account) {
            TAILQ_REMOVE(&routines->live, job, link);
            TAILQ_INSERT_TAIL(&theirs, job, link);
        }
    }
    TAILQ_CONCAT(&routines->live, &theirs, link);
}

static void routine_returned(struct task *task)
{
    struct routines *routines = CONTAINER_OF(task, struct routines, returned);
    struct job *job = routines->running;
    pthread_join(routines->thread, NULL);
    routines->running = NULL;
    send_to_the_back(routines, job->account);

    /* Once asked to stop, it may fail for that reason alone, in whatever way it noticed first. */
    if (routines->status != STATUS_OK && job->stop_requested)
        routines->error = job_stop_error(job);
    end(routines, job, routines->status == STATUS_OK ? NULL : &routines->error);
    start_next(routines);
}

void routines_init(struct routines *routines)
{
    *routines = (struct routines){.returned.done = routine_returned};
    TAILQ_INIT(&routines->live);
}

void routines_add(struct routines *routines, struct job *job)
{
    TAILQ_INSERT_TAIL(&routines->live, job, link);
    start_next(routines);
}

void routines_cancel(struct routines *routines, struct job *job)
{
    job->stop_requested = true;
    if (job != routines->running) {
        struct error err = job_stop_error(job);
        end(routines, job, &err);
    }
}

void routines_cancel_all(struct routines *routines)
{
    for (struct job *job = TAILQ_FIRST(&routines->live), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        routines_cancel(routines, job);
    }
}

bool routines_are_idle(const struct routines *routines)
{
    return TAILQ_EMPTY(&routines->live);
}
