/* Waiting, on the loop thread, for something that returned STATUS_PENDING. */
#pragma once

#include <sys/queue.h>

TAILQ_HEAD(wait_list, waiter);

/* Waits on one list at a time. `wake` is called in the middle of other work, so it only arranges
 * for its owner to run again later; it must not call back in. A wake may be spurious. */
struct waiter {
    void (*wake)(struct waiter *waiter);
    struct wait_list *list; /* NULL unless waiting. */
    TAILQ_ENTRY(waiter) link;
};

/* Leaves any other list first. */
void waiter_join(struct waiter *waiter, struct wait_list *list);
/* Does nothing if it is not waiting. Call it before a waiter's memory goes. */
void waiter_leave(struct waiter *waiter);
/* Wakes the one that joined first, if there is any. */
void wait_list_wake_one(struct wait_list *list);
/* Empties the list, waking in the order joined. */
void wait_list_wake(struct wait_list *list);
