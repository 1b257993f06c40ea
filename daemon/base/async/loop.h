/* The loop thread's event base, and the ways between it and other threads. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/async/mailbox.h"
#include "proto/base/error.h"

struct event_base;
struct loop;

/* Embed one in the record that it works on, and keep that alive until `done` is called. */
struct task {
    void (*work)(struct task *task); /* On a worker; only loop_offload calls it. */
    void (*done)(struct task *task); /* On the loop thread. */
    STAILQ_ENTRY(task) link;         /* This and the rest are the loop's own. */
    struct message message;
    bool offloaded;
};

MUST_USE enum status loop_create(struct loop **out, struct error *err);
/* No task may be outstanding: see loop_drain. Accepts NULL. */
void loop_destroy(struct loop *loop);

/* To add events to. Only loop_turn may run it. */
struct event_base *loop_events(struct loop *loop);

/* From any thread: has the loop thread call task->done, in the order posted. */
void loop_post(struct loop *loop, struct task *task);
/* From the loop thread: runs task->work on a worker, then posts the task. Workers are started as
 * they are needed, so callers bound how many tasks they have at once, as base/async/task_queue.h
 * does. */
void loop_offload(struct loop *loop, struct task *task);

/* From the loop thread: something is about to be posted, so poll for this long rather than sleep.
 */
void loop_stay_awake(struct loop *loop, uint64_t duration_ns);
bool loop_is_awake(const struct loop *loop);

/* These four are for the loop thread, outside any callback. Waits for events, and runs them. */
void loop_turn(struct loop *loop);
/* Turns until no offloaded task is left. */
void loop_drain(struct loop *loop);
/* Ends the workers, when no task is outstanding. A later task starts a new one. */
void loop_stop_workers(struct loop *loop);
/* Turns while a worker runs `work`, and gives its status. */
typedef enum status loop_work_fn(void *context, struct error *err);
MUST_USE enum status loop_await_work(struct loop *loop, loop_work_fn *work, void *context,
                                     struct error *err);
