/* A wait list is an intrusive queue of waiters. */
#include "base/async/waiter.h"

#include <stddef.h>

void waiter_join(struct waiter *waiter, struct wait_list *list)
{
    if (waiter->list == list)
        return;
    waiter_leave(waiter);
    TAILQ_INSERT_TAIL(list, waiter, link);
    waiter->list = list;
}

void waiter_leave(struct waiter *waiter)
{
    if (!waiter->list)
        return;
    TAILQ_REMOVE(waiter->list, waiter, link);
    waiter->list = NULL;
}

void wait_list_wake_one(struct wait_list *list)
{
    struct waiter *waiter = TAILQ_FIRST(list);
    if (waiter) {
        waiter_leave(waiter);
        waiter->wake(waiter);
    }
}

void wait_list_wake(struct wait_list *list)
{
    while (!TAILQ_EMPTY(list))
        wait_list_wake_one(list);
}
