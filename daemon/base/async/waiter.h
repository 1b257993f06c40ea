/* Wait lists, on which a caller that got STATUS_PENDING waits to try again. For the loop thread. */
#pragma once

#include <sys/queue.h>

TAILQ_HEAD(wait_list, waiter);

/* A waiter is on at most one list. `wake` is called in the middle of other work, so it must only
 * schedule its owner to run later, and must not re-enter the caller. A wake may be spurious. */
struct waiter {
    void (*wake)(struct waiter *waiter);
    struct wait_list *list; /* NULL unless waiting. */
    TAILQ_ENTRY(waiter) link;
};

/* Leaves any other list first. */
void waiter_join(struct waiter *waiter, struct wait_list *list);
/* Does nothing if the waiter is on no list. Call it before freeing a waiter. */
void waiter_leave(struct waiter *waiter);
/* Wakes the waiter that joined first, if there is one. */
void wait_list_wake_one(struct wait_list *list);
/* Empties the list, waking in the order joined. */
void wait_list_wake(struct wait_list *list);
