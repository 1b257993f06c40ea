/* The event loop, with its pool of workers and the means for other threads to post to it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/async/mailbox.h"
#include "proto/base/error.h"

struct event_base;
struct loop;

/* Embed a task in the record that it works on, and keep that record alive until `done` is
 * called. */
struct task {
    void (*work)(struct task *task); /* Runs on a worker. Only loop_offload needs it. */
    void (*done)(struct task *task); /* Runs on the loop thread. */
    STAILQ_ENTRY(task) link;         /* This and the rest are private to the loop. */
    struct message message;
    bool offloaded;
};

MUST_USE enum status loop_create(struct loop **out, struct error *err);
/* No task may be outstanding: see loop_drain. Accepts NULL. */
void loop_destroy(struct loop *loop);

/* Returns the libevent base, to add events to. Only loop_turn may run it. */
struct event_base *loop_events(struct loop *loop);

/* From any thread: has the loop thread call task->done, in the order posted. */
void loop_post(struct loop *loop, struct task *task);
/* From the loop thread: runs task->work on a worker, then posts the task. Workers are started as
 * they are needed, so callers bound how many tasks they have at once, as base/async/task_queue.h
 * does. */
void loop_offload(struct loop *loop, struct task *task);

/* From the loop thread: polls for this long instead of sleeping, when a post is expected soon. */
void loop_stay_awake(struct loop *loop, uint64_t duration_ns);
bool loop_is_awake(const struct loop *loop);

/* The rest are for the loop thread, outside any callback. This one runs one iteration. */
void loop_turn(struct loop *loop);
/* Runs the loop until no offloaded task is left. */
void loop_drain(struct loop *loop);
/* Ends the workers, when no task is outstanding. A later task starts a new one. */
void loop_stop_workers(struct loop *loop);
/* Runs the loop while a worker runs `work`, and returns the status of `work`. */
typedef enum status loop_work_fn(void *context, struct error *err);
MUST_USE enum status loop_await_work(struct loop *loop, loop_work_fn *work, void *context,
                                     struct error *err);
