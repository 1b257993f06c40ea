/* Queues the long tasks that clients cause, so that only a few run on workers at once and
 * principals share them fairly. A task cannot be preempted, so some extra slots are reserved for
 * principals that have none running. For the loop thread. */
#pragma once

#include "base/async/fair_queue.h"
#include "base/async/loop.h"

struct task_queue {
    struct loop *loop;
    size_t width; /* How many tasks may run at once in all, apart from the reserved slots. */
    size_t running;
    uint64_t arrivals;
    struct fair_queue waiting;
};

/* Embed a task in the record that it works on, and keep that record alive until `done` is
 * called. */
struct queued_task {
    void (*work)(struct queued_task *task); /* On a worker. */
    void (*done)(struct queued_task *task); /* On the loop thread. */

    /* The rest is private to the queue, and starts zeroed. */
    struct task_queue *queue;
    struct flow_entry flow_entry;
    struct task offloaded;
    uint64_t took_ns;
};

/* Returns a width that keeps this machine's cores busy. */
size_t task_queue_cpu_width(void);

/* The queue must not move afterwards. */
void task_queue_init(struct task_queue *queue, struct loop *loop, size_t width);
/* The queue must have no tasks. Accepts a zeroed queue. */
void task_queue_free(struct task_queue *queue);

/* Among one principal's tasks, the lowest rank goes first, and then the oldest. */
void task_queue_add(struct task_queue *queue, struct queued_task *task,
                    const struct principal *principal, size_t rank);
/* Call this when a second request needs a task. If the task is still waiting, it moves to the
 * second request's position, provided that is the better one. */
void task_queue_promote(struct queued_task *task, const struct principal *principal, size_t rank);
/* Cancels a waiting task, so that neither callback runs. Returns false if it is not waiting. */
bool task_queue_withdraw(struct queued_task *task);
