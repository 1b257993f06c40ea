/* Long tasks that clients cause, waiting for workers. Only a few run at once, and principals take
 * turns. A task cannot be interrupted, so some places are kept for principals that have none
 * running. For the loop thread. */
#pragma once

#include "base/async/fair_queue.h"
#include "base/async/loop.h"

struct task_queue {
    struct loop *loop;
    size_t width; /* How many tasks one principal may have running. */
    size_t running;
    uint64_t arrivals;
    struct fair_queue waiting;
};

/* Embed one in the record that it works on, and keep that alive until `done` is called. */
struct queued_task {
    void (*work)(struct queued_task *task); /* On a worker. */
    void (*done)(struct queued_task *task); /* On the loop thread. */

    /* The rest is the queue's own, and starts zeroed. */
    struct task_queue *queue;
    struct flow_entry flow_entry;
    struct task offloaded;
    uint64_t took_ns;
};

/* A width that keeps this machine's cores busy. */
size_t task_queue_cpu_width(void);

/* The queue must not move afterwards. */
void task_queue_init(struct task_queue *queue, struct loop *loop, size_t width);
/* Once it has no tasks. Accepts a zeroed one. */
void task_queue_free(struct task_queue *queue);

/* Of one principal's tasks, the lowest rank goes first, and then the oldest. */
void task_queue_add(struct task_queue *queue, struct queued_task *task,
                    const struct principal *principal, size_t rank);
/* Another request needs a task that was added before. If that is still waiting, it takes whichever
 * place is better. */
void task_queue_promote(struct queued_task *task, const struct principal *principal, size_t rank);
/* False if it is not waiting, as when it has begun. Otherwise neither function will be called. */
bool task_queue_withdraw(struct queued_task *task);
