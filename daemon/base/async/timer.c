/* Implements timers with libevent. */
#include "base/async/timer.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"

static void on_event(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct timer *timer = context;
    timer->fire(timer);
}

void timer_init(struct timer *timer, struct loop *loop, void (*fire)(struct timer *timer))
{
    timer->fire = fire;
    timer->event = alloc_zeroed(1, event_get_struct_event_size());
    evtimer_assign(timer->event, loop_events(loop), on_event, timer);
}

void timer_free(struct timer *timer)
{
    if (timer->event)
        evtimer_del(timer->event);
    free(timer->event);
    timer->event = NULL;
}

void timer_set(struct timer *timer, uint64_t delay_ns)
{
    const struct timeval delay = {.tv_sec = (time_t)(delay_ns / NS_PER_SECOND),
                                  .tv_usec = (suseconds_t)(delay_ns % NS_PER_SECOND / NS_PER_US)};
    if (delay_ns == 0)
        event_active(timer->event, EV_TIMEOUT, 0);
    else if (!evtimer_pending(timer->event, NULL))
        evtimer_add(timer->event, &delay);
}

void timer_clear(struct timer *timer)
{
    evtimer_del(timer->event);
}
