/* Posts a step to the loop thread, and sleeps until that is done with it. */
#include "bench/harness/engine_client.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"

/* Nothing wakes a host job when it is cancelled, so a waiting one checks this often. */
#define CHECK_INTERVAL_NS (20 * NS_PER_MS)

struct engine_client {
    struct loop *loop;
    const struct job *job;
    uint64_t deadline_ns;

    /* The loop thread owns these from loop_post until `answered`, and always owns the waiter. */
    struct task task;
    struct waiter waiter;
    engine_client_step *step;
    struct call call;
    enum status status;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool answered, woken;
};

static void raise_flag(struct engine_client *client, bool *flag)
{
    pthread_mutex_lock(&client->lock);
    *flag = true;
    pthread_cond_signal(&client->changed);
    pthread_mutex_unlock(&client->lock);
}

static void on_wake(struct waiter *waiter)
{
    struct engine_client *client = CONTAINER_OF(waiter, struct engine_client, waiter);
    raise_flag(client, &client->woken);
}

static void on_posted(struct task *task)
{
    struct engine_client *client = CONTAINER_OF(task, struct engine_client, task);
    client->status = client->step(&client->call);
    if (client->status != STATUS_PENDING)
        waiter_leave(&client->waiter);
    raise_flag(client, &client->answered);
}

static enum status run_on_loop(struct engine_client *client, engine_client_step *step,
                               void *context, struct error *err)
{
    client->step = step;
    client->call.context = context;
    client->call.err = err;
    pthread_mutex_lock(&client->lock);
    client->answered = client->woken = false;
    pthread_mutex_unlock(&client->lock);

    loop_post(client->loop, &client->task);

    pthread_mutex_lock(&client->lock);
    while (!client->answered)
        pthread_cond_wait(&client->changed, &client->lock);
    pthread_mutex_unlock(&client->lock);
    return client->status;
}

static void await_wake(struct engine_client *client)
{
    uint64_t until_ns = clock_ns() + CHECK_INTERVAL_NS;
    struct timespec until = {.tv_sec = (time_t)(until_ns / NS_PER_SECOND),
                             .tv_nsec = (long)(until_ns % NS_PER_SECOND)};
    pthread_mutex_lock(&client->lock);
    if (!client->woken)
        pthread_cond_timedwait(&client->changed, &client->lock, &until);
    pthread_mutex_unlock(&client->lock);
}

struct engine_client *engine_client_create(struct engine *engine, const struct job *job)
{
    struct engine_client *client = NEW(struct engine_client);
    client->call = (struct call){.engine = engine, .waiter = &client->waiter};
    client->loop = engine_loop(engine);
    client->job = job;
    client->deadline_ns = NO_DEADLINE;
    client->task.done = on_posted;
    client->waiter.wake = on_wake;

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&client->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&client->lock, NULL);
    return client;
}

/* A call that gave up may have left the waiter on a list. */
static enum status stop_waiting(const struct call *call)
{
    waiter_leave(call->waiter);
    return STATUS_OK;
}

void engine_client_destroy(struct engine_client *client)
{
    engine_client_insist(client, stop_waiting, NULL);
    pthread_cond_destroy(&client->changed);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

void engine_client_set_deadline(struct engine_client *client, uint64_t deadline_ns)
{
    client->deadline_ns = deadline_ns;
}

enum status engine_client_check(const struct engine_client *client, struct error *err)
{
    if (job_stop_requested(client->job))
        return error_set(err, STATUS_CANCELLED, "the benchmark was cancelled");
    if (clock_ns() >= client->deadline_ns)
        return error_set(err, STATUS_TIMEOUT, "the benchmark reached max_secs");
    return STATUS_OK;
}

enum status engine_client_call(struct engine_client *client, engine_client_step *step,
                               void *context, struct error *err)
{
    for (;;) {
        TRY(engine_client_check(client, err));
        enum status status = run_on_loop(client, step, context, err);
        if (status != STATUS_PENDING)
            return status;
        await_wake(client);
    }
}

void engine_client_insist(struct engine_client *client, engine_client_step *step, void *context)
{
    struct error unused;
    while (run_on_loop(client, step, context, &unused) == STATUS_PENDING)
        await_wake(client);
    assert(client->status == STATUS_OK);
}
