/* The event loop is a libevent base, a mailbox that other threads post to, and a pool of
 * workers. */
#include "base/async/loop.h"

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/async/thread.h"
#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/system/numeric.h"

enum { MAX_WORKERS = 64 };

struct loop {
    struct event_base *events;
    struct event *mail_event;
    int mail_fd; /* Wakes the loop thread. */
    struct mailbox mail;
    pthread_t workers[MAX_WORKERS];
    size_t worker_count;
    size_t offloaded; /* Tasks whose `done` has yet to run. */
    uint64_t awake_until_ns;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t work_arrived;
    STAILQ_HEAD(, task) work;
    bool stopping;
};

static void deliver(struct loop *loop, struct task *task, bool offloaded)
{
    task->offloaded = offloaded;
    if (mailbox_post(&loop->mail, &task->message))
        (void)eventfd_write(loop->mail_fd, 1);
}

static void read_mail(evutil_socket_t fd, short what, void *context)
{
    struct loop *loop = context;
    eventfd_t count = 0;
    if (what & EV_READ)
        (void)eventfd_read(fd, &count);

    for (struct message *message = mailbox_take(&loop->mail), *next; message; message = next) {
        next = message->next;
        struct task *task = CONTAINER_OF(message, struct task, message);
        loop->offloaded -= task->offloaded;
        task->done(task);
    }
}

/* Blocks until there is a task, or returns NULL when the loop is stopping. */
static struct task *take_work(struct loop *loop)
{
    pthread_mutex_lock(&loop->mutex);
    while (STAILQ_EMPTY(&loop->work) && !loop->stopping)
        pthread_cond_wait(&loop->work_arrived, &loop->mutex);
    struct task *task = STAILQ_FIRST(&loop->work);
    if (task)
        STAILQ_REMOVE_HEAD(&loop->work, link);
    pthread_mutex_unlock(&loop->mutex);
    return task;
}

static void *run_worker(void *context)
{
    struct loop *loop = context;
    for (struct task *task; (task = take_work(loop));) {
        task->work(task);
        deliver(loop, task, true);
    }
    return NULL;
}

static enum status add_worker(struct loop *loop, struct error *err)
{
    TRY(thread_start("worker", run_worker, loop, &loop->workers[loop->worker_count], err));
    loop->worker_count++;
    return STATUS_OK;
}

static enum status start(struct loop *loop, struct error *err)
{
    loop->mail_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (loop->mail_fd >= 0)
        loop->events = event_base_new();
    if (loop->events)
        loop->mail_event =
            event_new(loop->events, loop->mail_fd, EV_READ | EV_PERSIST, read_mail, loop);
    if (!loop->mail_event || event_add(loop->mail_event, NULL) != 0)
        return error_set(err, STATUS_UNAVAILABLE,
                         "cannot create the event loop (error %d); check the limit on open files",
                         errno);
    return add_worker(loop, err);
}

enum status loop_create(struct loop **out, struct error *err)
{
    struct loop *loop = NEW(struct loop);
    pthread_mutex_init(&loop->mutex, NULL);
    pthread_cond_init(&loop->work_arrived, NULL);
    STAILQ_INIT(&loop->work);

    enum status status = start(loop, err);
    if (status == STATUS_OK)
        *out = loop;
    else
        loop_destroy(loop);
    return status;
}

void loop_stop_workers(struct loop *loop)
{
    assert(loop->offloaded == 0);
    pthread_mutex_lock(&loop->mutex);
    loop->stopping = true;
    pthread_cond_broadcast(&loop->work_arrived);
    pthread_mutex_unlock(&loop->mutex);
    while (loop->worker_count > 0)
        pthread_join(loop->workers[--loop->worker_count], NULL);
    loop->stopping = false;
}

void loop_destroy(struct loop *loop)
{
    if (!loop)
        return;
    loop_stop_workers(loop);
    if (loop->mail_event)
        event_free(loop->mail_event);
    if (loop->events)
        event_base_free(loop->events);
    if (loop->mail_fd >= 0)
        close(loop->mail_fd);
    pthread_cond_destroy(&loop->work_arrived);
    pthread_mutex_destroy(&loop->mutex);
    free(loop);
}

struct event_base *loop_events(struct loop *loop)
{
    return loop->events;
}

void loop_post(struct loop *loop, struct task *task)
{
    deliver(loop, task, false);
}

void loop_offload(struct loop *loop, struct task *task)
{
    struct error err;
    if (++loop->offloaded > loop->worker_count && loop->worker_count < MAX_WORKERS &&
        add_worker(loop, &err) != STATUS_OK)
        log_write(LOG_WARNING, "a task must wait for a worker: %s", err.detail);
    pthread_mutex_lock(&loop->mutex);
    STAILQ_INSERT_TAIL(&loop->work, task, link);
    pthread_mutex_unlock(&loop->mutex);
    pthread_cond_signal(&loop->work_arrived);
}

void loop_stay_awake(struct loop *loop, uint64_t duration_ns)
{
    loop->awake_until_ns = max_u64(loop->awake_until_ns, clock_ns() + duration_ns);
    mailbox_check(&loop->mail, false);
}

bool loop_is_awake(const struct loop *loop)
{
    return clock_ns() < loop->awake_until_ns;
}

void loop_turn(struct loop *loop)
{
    bool awake = loop_is_awake(loop);
    if (mailbox_check(&loop->mail, !awake))
        event_active(loop->mail_event, 0, 0);
    event_base_loop(loop->events, EVLOOP_ONCE | (awake ? EVLOOP_NONBLOCK : 0));
}

void loop_drain(struct loop *loop)
{
    while (loop->offloaded > 0)
        loop_turn(loop);
}

struct awaited {
    struct task task;
    loop_work_fn *work;
    void *context;
    struct error *err;
    enum status status;
    bool done;
};

static void run_awaited(struct task *task)
{
    struct awaited *awaited = CONTAINER_OF(task, struct awaited, task);
    awaited->status = awaited->work(awaited->context, awaited->err);
}

static void finish_awaited(struct task *task)
{
    CONTAINER_OF(task, struct awaited, task)->done = true;
}

enum status loop_await_work(struct loop *loop, loop_work_fn *work, void *context, struct error *err)
{
    struct awaited awaited = {.task = {.work = run_awaited, .done = finish_awaited},
                              .work = work,
                              .context = context,
                              .err = err};
    loop_offload(loop, &awaited.task);
    while (!awaited.done)
        loop_turn(loop);
    return awaited.status;
}
