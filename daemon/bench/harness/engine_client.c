/* Posts a step to the loop thread, and sleeps until that is done with it. */
#include "bench/harness/engine_client.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"

/* Nothing wakes a routine when it is cancelled, so a waiting one looks this often. */
#define CHECK_INTERVAL_NS (20 * NS_PER_MS)

struct proxy {
    struct loop *loop;
    const struct job *job;
    uint64_t deadline_ns;

    /* The loop thread's from loop_post until `answered`. The waiter is always the loop thread's. */
    struct task task;
    struct waiter waiter;
    proxy_step *step;
    struct call call;
    enum status status;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool answered, woken;
};

static void raise_flag(struct proxy *proxy, bool *flag)
{
    pthread_mutex_lock(&proxy->lock);
    *flag = true;
    pthread_cond_signal(&proxy->changed);
    pthread_mutex_unlock(&proxy->lock);
}

static void on_wake(struct waiter *waiter)
{
    struct proxy *proxy = CONTAINER_OF(waiter, struct proxy, waiter);
    raise_flag(proxy, &proxy->woken);
}

static void on_posted(struct task *task)
{
    struct proxy *proxy = CONTAINER_OF(task, struct proxy, task);
    proxy->status = proxy->step(&proxy->call);
    if (proxy->status != STATUS_PENDING)
        waiter_leave(&proxy->waiter);
    raise_flag(proxy, &proxy->answered);
}

static enum status run_on_loop(struct proxy *proxy, proxy_step *step, void *context,
                               struct error *err)
{
    proxy->step = step;
    proxy->call.context = context;
    proxy->call.err = err;
    pthread_mutex_lock(&proxy->lock);
    proxy->answered = proxy->woken = false;
    pthread_mutex_unlock(&proxy->lock);

    loop_post(proxy->loop, &proxy->task);

    pthread_mutex_lock(&proxy->lock);
    while (!proxy->answered)
        pthread_cond_wait(&proxy->changed, &proxy->lock);
    pthread_mutex_unlock(&proxy->lock);
    return proxy->status;
}

static void await_wake(struct proxy *proxy)
{
    uint64_t until_ns = clock_ns() + CHECK_INTERVAL_NS;
    struct timespec until = {.tv_sec = (time_t)(until_ns / NS_PER_SECOND),
                             .tv_nsec = (long)(until_ns % NS_PER_SECOND)};
    pthread_mutex_lock(&proxy->lock);
    if (!proxy->woken)
        pthread_cond_timedwait(&proxy->changed, &proxy->lock, &until);
    pthread_mutex_unlock(&proxy->lock);
}

struct proxy *proxy_create(struct engine *engine, const struct job *job)
{
    struct proxy *proxy = NEW(struct proxy);
    proxy->call = (struct call){.engine = engine, .waiter = &proxy->waiter};
    proxy->loop = engine_loop(engine);
    proxy->job = job;
    proxy->deadline_ns = NO_DEADLINE;
    proxy->task.done = on_posted;
    proxy->waiter.wake = on_wake;

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&proxy->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&proxy->lock, NULL);
    return proxy;
}

static enum status stop_waiting(const struct call *call)
{
    waiter_leave(call->waiter);
    return STATUS_OK;
}

void proxy_destroy(struct proxy *proxy)
{
    proxy_insist(proxy, stop_waiting, NULL); /* A call that gave up may have left it on a list. */
    pthread_cond_destroy(&proxy->changed);
    pthread_mutex_destroy(&proxy->lock);
    free(proxy);
}

void proxy_set_deadline(struct proxy *proxy, uint64_t deadline_ns)
{
    proxy->deadline_ns = deadline_ns;
}

enum status proxy_check(const struct proxy *proxy, struct error *err)
{
    if (job_stop_requested(proxy->job))
        return error_set(err, STATUS_CANCELLED, "the benchmark was cancelled");
    if (clock_ns() >= proxy->deadline_ns)
        return error_set(err, STATUS_TIMEOUT, "the benchmark reached max_secs");
    return STATUS_OK;
}

enum status proxy_call(struct proxy *proxy, proxy_step *step, void *context, struct error *err)
{
    for (;;) {
        TRY(proxy_check(proxy, err));
        enum status status = run_on_loop(proxy, step, context, err);
        if (status != STATUS_PENDING)
            return status;
        await_wake(proxy);
    }
}

void proxy_insist(struct proxy *proxy, proxy_step *step, void *context)
{
    struct error unused;
    while (run_on_loop(proxy, step, context, &unused) == STATUS_PENDING)
        await_wake(proxy);
    assert(proxy->status == STATUS_OK);
}
